"""What a model of any family goes by, found from its predictions alone."""

from ml.explaining.deleting import Deletion, deletion_test
from ml.explaining.lengths import lengths_s, shortened
from ml.explaining.occluding import Occlusion, occlusion

__all__ = ["Deletion", "Occlusion", "deletion_test", "lengths_s", "occlusion", "shortened"]
