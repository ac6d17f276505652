"""Measuring Hate Speech: 39,565 comments and 7,912 annotators whose demographics are known."""

from pairflow.settings.source import Download, Source

MHS = Source(
    name="mhs",
    files=[
        Download(
            url="hf://datasets/ucberkeley-dlab/measuring-hate-speech"
            "@5468f6e118396646b02a2f691e771f6b6d9502ea/data/train-00000-of-00001.parquet",
            sha256="0d65ce8cfb857f5db90e74ce295067bba7473fe12115715f9dd18d2a5f87e976",
        )
    ],
    item="comment_id",
    annotator="annotator_id",
    text="text",
    labels={"hate_speech": "hatespeech"},
    positive=["2"],
    negative=["0"],  # "unclear" (1) is left out
    credit="Measuring Hate Speech, by Kennedy et al. 2020 (CC BY 4.0).",
)
