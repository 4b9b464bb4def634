"""Mental models."""

from memsift.api.boundary import router

routes = router(tag="Mental models")
