"""The baseline: an ordinary FastAPI route that takes a choose body and returns a ready-made ranking."""

import sys

import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel


class Arm(BaseModel):
    id: str
    clicks: int
    impressions: int
    value: float = 1.0


class Body(BaseModel):
    arms: list[Arm]
    gamma: float | None = None
    horizon: int | None = None


class Ranked(BaseModel):
    id: str
    score: float
    index: float
    mean: float
    bonus: float


class Choice(BaseModel):
    arm: str
    ranking: list[Ranked]


app = FastAPI()
READY = Choice(
    arm="ad 0", ranking=[Ranked(id=f"ad {i}", score=1 / 3, index=1 / 3, mean=1 / 7, bonus=1 / 9) for i in range(10)]
)


@app.post("/v1/choose")
async def choose(body: Body) -> Choice:
    return READY


@app.get("/readyz")
async def ready() -> None:
    return None


if __name__ == "__main__":
    uvicorn.run(app, port=int(sys.argv[-1]), access_log=False, proxy_headers=False, server_header=False)
