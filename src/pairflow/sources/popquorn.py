"""1,500 comments, rated 1 to 5 for offensiveness by 262 annotators whose demographics are known."""

from pairflow.settings.source import Download, Source

POPQUORN = Source(
    name="popquorn",
    files=[
        Download(
            url="https://raw.githubusercontent.com/Jiaxin-Pei/Potato-Prolific-Dataset/"
            "dbb118c29b3d9bcce5aa172d8249ded9ece4df84/dataset/offensiveness/raw_data.csv",
            sha256="fb0589093d45da76bf4ef4d0abff679b540bdd5b17af5764913b3ccd0a069e1e",
        )
    ],
    item="instance_id",
    annotator="user_id",
    text="text",
    labels={"offensiveness": "offensiveness"},
    positive=["3", "4", "5"],
    credit="POPQUORN, by Pei and Jurgens 2023.",
)
