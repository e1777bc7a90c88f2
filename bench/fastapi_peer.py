"""A reward server as people write it: FastAPI around Math-Verify."""

import logging

from fastapi import FastAPI, Request
from fastapi.responses import JSONResponse
from math_verify import parse, verify

logging.disable()
app = FastAPI()


@app.get("/health")
async def health() -> str:
    return "ok"


# It runs on the main thread, because Math-Verify's time limit is a signal.
@app.post("/slime")
async def reward(request: Request) -> JSONResponse:
    body = await request.json()
    return JSONResponse(
        float(verify(parse(f"\\boxed{{{body['label']}}}"), parse(body["response"])))
    )
