"""Files."""

from memsift.api.boundary import router

routes = router(tag="Files")
