"""Rank systems from ratings or side-by-side votes. Start reading at `leaderboard.py`."""
