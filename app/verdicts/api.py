import asyncio
from contextlib import suppress

import orjson
from fastapi import Request
from starlette.concurrency import run_in_threadpool

from app.core.errors import NotFound, Refusal, Unavailable
from app.core.text import Code, Id
from app.live import news
from app.live.hub import MISSED
from app.studies.access import open_owner, open_study
from app.trials.models import Trial
from app.verdicts import service
from app.verdicts.schemas import NewPrediction, Service, ServiceView, Verdict
from app.web.lab import lab_of
from app.web.routing import Caller, api_router, committing, stores_nothing

router = api_router("verdicts")
# Long enough for a predictor to load TensorFlow for the first time.
_PATIENCE_S = 60


@router.put("/studies/{slug}/model")
def put_in_service(call: Caller, slug: Code, wanted: Service) -> ServiceView:
    return service.put_in_service(call, slug, wanted)


@router.get("/studies/{slug}/model")
def model_in_service(call: Caller, slug: Code) -> ServiceView | None:
    return service.in_service(open_study(call, slug))


@router.delete("/studies/{slug}/model", status_code=204)
def take_out_of_service(call: Caller, slug: Code) -> None:
    service.take_out_of_service(call, slug)


@router.get("/trials/{trial_id}/verdict")
def get_verdict(call: Caller, trial_id: Id) -> Verdict:
    if verdict := service.verdict_of(open_owner(call, Trial, trial_id)[0], trial_id):
        return verdict
    raise NotFound("This trial has no verdict.")


@router.post("/runs/{run_id}/predictions")
@stores_nothing
async def predict(request: Request, call: Caller, run_id: Id, new: NewPrediction) -> Verdict:
    """From raw signals, by the same preprocessing as in training."""
    with lab_of(request).hub.subscribe(news.PREDICTIONS) as answers, suppress(TimeoutError):
        asked = await run_in_threadpool(committing(service.ask), call=call, run_id=run_id, new=new)
        async with asyncio.timeout(_PATIENCE_S):
            while (answer := await answers.get()) != MISSED and orjson.loads(answer)["id"] != asked:
                pass
    verdict = await run_in_threadpool(committing(service.collect), call=call, prediction_id=asked)
    if verdict is None:
        raise Unavailable("No predictor answered. `fruitlab serve` runs one.")
    if verdict.error:
        raise Refusal(verdict.error, field="streams")
    return verdict
