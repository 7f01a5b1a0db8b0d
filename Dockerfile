FROM python:3.11-slim

# numba needs a cache folder that it can write to, even when the cache is full. A generic x86-64 or ARM
# target would be slower, so the cache is built for this machine; another kind of CPU compiles once more.
ENV PYTHONUNBUFFERED=1 NUMBA_CACHE_DIR=/var/cache/depthwatch

WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
COPY core core
COPY service service
RUN pip install --no-cache-dir -c constraints.txt . \
    && useradd --uid 10001 --create-home depthwatch \
    && install -d -o depthwatch -m 700 /var/cache/depthwatch /data

USER 10001
WORKDIR /home/depthwatch
RUN python -c "import depthwatch.monitor as m, depthwatch_service.analyses.warming as a; m.warm_up(); a.warm_up()"

# Any address but loopback needs a token. Without DEPTHWATCH_TOKEN, one is made in this file.
ENV DEPTHWATCH_HOST=0.0.0.0 DEPTHWATCH_TOKEN_FILE=/data/token
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.environ.get('DEPTHWATCH_PORT', 8000))); c.request('GET', '/healthz'); assert c.getresponse().status == 200"]
CMD ["depthwatch", "api"]
