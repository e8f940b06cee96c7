"""The server that most teams write first: FastAPI around a scikit-learn pipeline."""

import os

import joblib
import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel

app = FastAPI()
model = joblib.load(os.environ["MODEL_FILE"])


class Query(BaseModel):
    rows: list[list[float]]


class Answer(BaseModel):
    labels: list[int]


@app.post("/predict")
async def predict(query: Query) -> Answer:  # faster than `def`, which goes through a thread pool
    return Answer(labels=model.predict(np.array(query.rows)).tolist())
