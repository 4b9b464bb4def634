"""Entities."""

from memsift.api.boundary import router

routes = router(tag="Entities")
