"""3,000 tweets with about 15 annotations each, for two tasks."""

from pairflow.settings.source import Download, Source

FOLDER = (
    "https://raw.githubusercontent.com/chkern/tweet-annotation-sensitivity/"
    "557bfa6bcb700bceb8b550208bbf78be4bfe57e6/data"
)

KERN2023 = Source(
    name="kern2023",
    files=[
        Download(
            url=f"{FOLDER}/full_train_s.csv",
            sha256="da555879a1808f644c0b577c72568eb0d4bc4ebb51842e4b0f3fe7a3298a217b",
        ),
        Download(
            url=f"{FOLDER}/full_test_s.csv",
            sha256="2607470cc91c42b84a0de488c077d44bd494d47f1abdf5e2c75e73aef582aa55",
        ),
    ],
    item="tweet.id",
    annotator="id",
    text="tweet_hashed",
    labels={"offensive_language": "offensive.language", "hate_speech": "hate.speech"},
    groups=["version"],  # the version of the questionnaire
    credit="Ratings by Kern et al. 2023 (CC BY 4.0), of tweets from Davidson et al. 2017.",
)
