"""The streams pages."""

from fastapi import APIRouter

router = APIRouter()
