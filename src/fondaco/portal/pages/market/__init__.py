"""The market pages."""

from fastapi import APIRouter

router = APIRouter()
