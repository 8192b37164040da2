"""What a model of any family goes by, found from its predictions alone."""

from ml.explaining.deleting import Deletion, deletion_test
from ml.explaining.lengths import lengths_s, shortened
from ml.explaining.occluding import Occlusion, occlusion
from ml.explaining.sharing import stream_contributions
from ml.explaining.usual import StandIns

__all__ = [
    "Deletion",
    "Occlusion",
    "StandIns",
    "deletion_test",
    "lengths_s",
    "occlusion",
    "shortened",
    "stream_contributions",
]
