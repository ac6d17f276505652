"""1,580 posts, labelled as hate or not by 1,062 annotators from five countries."""

from pairflow.settings.source import Download, Source

FOLDER = (
    "https://raw.githubusercontent.com/nlee0212/CREHate/"
    "777ceeb3473c3e9fb5944b542560a3f3023f9d3e/data"
)

CREHATE = Source(
    name="crehate",
    files=[
        Download(
            url=f"{FOLDER}/CREHate_raw_annotations.csv",
            sha256="2f5227cadc49be1895cb307738e3fb2fd0e12a5169f0e1f563697d19df9b4bbb",
        )
    ],
    items=Download(
        url=f"{FOLDER}/CREHate_final_annotations.csv",
        sha256="2390784a30fa588dc4b85d7e3fdd2036093947361089098a5a270f4aea453b45",
    ),
    item="ID",
    annotator="annotator_id",
    text="Text",
    labels={"hate_speech": "annotation"},
    positive=["1"],
    negative=["0"],  # leaving out the label 2 reproduces each country's published majority
    credit="CREHate, by Lee et al. 2024 (arXiv:2308.16705).",
)
