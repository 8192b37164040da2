from app.web.routing import api_router

router = api_router("chambers")
