"""The lineage pages."""

from fastapi import APIRouter

router = APIRouter()
