"""The tables pages."""

from fastapi import APIRouter

router = APIRouter()
