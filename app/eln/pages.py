from app.eln import api
from app.web.routing import page_router

router = page_router()
router.get("/studies/{slug}/eln")(api.export_study)
