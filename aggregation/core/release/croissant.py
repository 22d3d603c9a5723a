"""croissant.json: the release's tables in MLCommons Croissant 1.0."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from aggregation.core.release.columns import COLUMNS, FILES
from aggregation.core.release.contents import Contents
from aggregation.core.release.wording import bibtex, notices, summary

PLAIN_TERMS = (
    *("citeAs", "column", "equivalentProperty", "extract", "field", "fileObject", "fileProperty"),
    *("fileSet", "format", "includes", "isLiveDataset", "jsonPath", "key", "md5", "parentField"),
    *("path", "recordSet", "references", "regex", "repeated", "replace", "samplingRate"),
    *("separator", "source", "subField", "transform"),
)
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in PLAIN_TERMS},
}
DATA_TYPES = {"b": "sc:Boolean", "i": "sc:Integer", "u": "sc:Integer", "f": "sc:Float"}
KEYS = {"stimuli": "stimulus", "sources": "content", "raters": "rater"}


def croissant(contents: Contents, sums: Mapping[str, str]) -> dict[str, Any]:
    manifest = contents.manifest
    described = [summary(manifest), manifest["description"], *notices(manifest)]
    dataset = {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": manifest["name"],
        "alternateName": manifest["title"],
        "description": " ".join(filter(None, described)),
        "version": f"{manifest['version']}.0.0",
        "license": manifest["licence"],
        "url": manifest.get("url"),
        "datePublished": manifest.get("date"),
        "creator": [{"@type": "sc:Person", "name": name} for name in manifest["authors"]],
        "citeAs": bibtex(manifest),
        "distribution": [
            {
                "@type": "cr:FileObject",
                "@id": file,
                "name": file,
                "contentUrl": file,
                "encodingFormat": "application/x-parquet",
                "sha256": sums[file],
            }
            for file in (f"{name}.parquet" for name in contents.tables)
        ],
        "recordSet": [_record_set(name, table) for name, table in contents.tables.items()],
    }
    return {key: value for key, value in dataset.items() if value}


def _record_set(name: str, table: pd.DataFrame) -> dict[str, Any]:
    fields = [
        {
            "@type": "cr:Field",
            "@id": f"{name}/{re.sub(r'[^A-Za-z0-9_]', '_', column)}",
            "name": column,
            **({"description": COLUMNS[column]} if column in COLUMNS else {}),
            "dataType": DATA_TYPES.get(table[column].dtype.kind, "sc:Text"),
            "source": {"fileObject": {"@id": f"{name}.parquet"}, "extract": {"column": column}},
        }
        for column in table.columns
    ]
    key = {"key": {"@id": f"{name}/{KEYS[name]}"}} if name in KEYS else {}
    about = {"@type": "cr:RecordSet", "@id": name, "name": name, "description": FILES[name]}
    return {**about, **key, "field": fields}
