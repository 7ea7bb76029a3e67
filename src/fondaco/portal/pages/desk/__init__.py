"""The desk pages."""

from fastapi import APIRouter

router = APIRouter()
