"""The workbench pages."""

from fastapi import APIRouter

router = APIRouter()
