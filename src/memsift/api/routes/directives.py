"""Directives."""

from memsift.api.boundary import router

routes = router(tag="Directives")
