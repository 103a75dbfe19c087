"""What the tests and the benchmark share: real servers, their clients, and the sqllogictest runner."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
