"""Resources that several apps add operations to."""

from django.contrib.auth.models import User

from aggregation.api import releases
from aggregation.api.scores import StudyScores
from annotation.api.channels import StudyChannels
from annotation.api.sessions import StudyRating
from common.models import Job
from ingest import api as ingest
from models_eval.api.boards import ReleaseBoard
from nitjury.workflows import close_study
from portal.api.jobs import JOB
from portal.api.views import operation
from studies import api as studies
from studies.models import Study
from transcode.api import CollectionTranscoding, SourceRenditions


class Collections(CollectionTranscoding, ingest.Collections):
    pass


class Sources(SourceRenditions, ingest.Sources):
    pass


class Studies(StudyScores, StudyChannels, StudyRating, studies.Studies):
    @operation(**JOB)
    def close(self, user: User, study: Study) -> Job:
        return close_study(study, user)


class Releases(ReleaseBoard, releases.Releases):
    pass
