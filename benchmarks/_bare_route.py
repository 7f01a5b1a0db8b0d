"""The yardstick for the API's cost: a FastAPI route that parses rows and makes one Redis call."""

import sys

import numpy as np
import orjson
import uvicorn
from fastapi import FastAPI, Request, Response
from redis.asyncio import Redis

app = FastAPI()


@app.post("/v1/streams/{name}/rows")
async def store_rows(name: str, request: Request) -> Response:
    rows = np.array(orjson.loads(await request.body())["rows"], dtype=np.float64)
    entry = await app.state.redis.xadd(name, {"rows": rows.tobytes()}, maxlen=100)
    return Response(orjson.dumps({"id": entry.decode()}), media_type="application/json")


if __name__ == "__main__":
    app.state.redis = Redis.from_url(sys.argv[1])
    uvicorn.run(app, port=int(sys.argv[2]), access_log=False)
