from ingest.admin.collections import CollectionPage
from ingest.admin.sources import SourcePage

__all__ = ["CollectionPage", "SourcePage"]
