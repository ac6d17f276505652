"""1,323 tweets, rated for offensiveness by 334 annotators whose demographics are known."""

from pairflow.settings.source import Download, Source

SAP2019 = Source(
    name="sap2019",
    files=[
        Download(
            url="https://raw.githubusercontent.com/fionasguo/causal_fairness/"
            "daf22fb95dbc189e73a865f01e5cbb40f8d149ff/data/sap2019risk_mTurkExperiment.csv",
            sha256="8048c3d33aacb941bd8d2ab08da8a1f13e3a31158f690f343548ca8b2fa16ae7",
        )
    ],
    item="tweet",
    annotator="WorkerIdHashed",
    text="tweet",
    labels={"offensiveness": "offensive2anyoneYN"},
    positive=["1"],  # "maybe" (0.5) counts as negative
    missing_values=["100"],  # the age recorded for those who declined to give it
    groups=["condition"],  # the experimental condition
    credit="Ratings by Sap et al. 2019.",
)
