"""Every router. Those that are called most often come first."""

from app.accounts import api as accounts_api
from app.accounts import open_pages as sign_in_pages
from app.accounts import pages as accounts_pages
from app.allocation import api as allocation_api
from app.allocation import pages as allocation_pages
from app.analyses import api as analyses_api
from app.analyses import pages as analyses_pages
from app.captures import api as captures_api
from app.captures import pages as captures_pages
from app.chambers import api as chambers_api
from app.chambers import pages as chambers_pages
from app.corrections import api as corrections_api
from app.corrections import pages as corrections_pages
from app.datasets import api as datasets_api
from app.datasets import pages as datasets_pages
from app.eln import api as eln_api
from app.eln import pages as eln_pages
from app.exports import api as exports_api
from app.exports import pages as exports_pages
from app.folders import api as folders_api
from app.folders import pages as folders_pages
from app.fruit import api as fruit_api
from app.fruit import pages as fruit_pages
from app.grasps import api as grasps_api
from app.grasps import pages as grasps_pages
from app.grasps import station_api
from app.health import api as health_api
from app.health import pages as health_pages
from app.ingest import api as ingest_api
from app.ingest import pages as ingest_pages
from app.labelling import api as labelling_api
from app.labelling import pages as labelling_pages
from app.live import socket
from app.printing import api as printing_api
from app.printing import pages as printing_pages
from app.protocols import api as protocols_api
from app.protocols import pages as protocols_pages
from app.reference import api as reference_api
from app.reference import pages as reference_pages
from app.reports import api as reports_api
from app.reports import pages as reports_pages
from app.sheets import api as sheets_api
from app.sheets import pages as sheets_pages
from app.signals import api as signals_api
from app.signals import pages as signals_pages
from app.sorting import api as sorting_api
from app.sorting import pages as sorting_pages
from app.stations import api as stations_api
from app.stations import pages as stations_pages
from app.studies import api as studies_api
from app.studies import pages as studies_pages
from app.summary import api as summary_api
from app.summary import pages as summary_pages
from app.training import api as training_api
from app.training import pages as training_pages
from app.trials import api as trials_api
from app.trials import pages as trials_pages
from app.verdicts import api as verdicts_api
from app.verdicts import pages as verdicts_pages
from app.weighing import api as weighing_api
from app.weighing import pages as weighing_pages

ROUTERS = [
    module.router
    for module in (
        *(station_api, fruit_api, ingest_api, grasps_api, datasets_api, training_api, trials_api),
        *(studies_api, stations_api, accounts_api, sheets_api, chambers_api, printing_api, protocols_api),
        *(allocation_api, corrections_api, labelling_api, summary_api, signals_api),
        *(allocation_pages, corrections_pages, labelling_pages, summary_pages, signals_pages),
        *(analyses_api, reports_api, verdicts_api, analyses_pages, reports_pages, verdicts_pages),
        *(exports_api, exports_pages, eln_api, eln_pages, health_api, health_pages),
        *(sorting_api, sorting_pages, captures_api, captures_pages, ingest_pages),
        *(folders_api, folders_pages, weighing_api, weighing_pages),
        *(sheets_pages, chambers_pages, printing_pages, protocols_pages),
        *(grasps_pages, fruit_pages, datasets_pages, training_pages, trials_pages),
        *(reference_api, reference_pages),
        *(studies_pages, stations_pages, accounts_pages, sign_in_pages, socket),
    )
]
