from app.exports import api
from app.web.routing import page_router

router = page_router()
router.get("/datasets/{dataset_id}/download")(api.download_dataset)
