FROM python:3.13-slim AS build
RUN python -m venv /opt/bunrui
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY app app
RUN /opt/bunrui/bin/pip install --no-cache-dir -c constraints.txt '.[dask,onnx,postgres,s3,stats]'

FROM python:3.13-slim
RUN useradd --uid 10001 --create-home bunrui \
    && install -d -o bunrui -g bunrui -m 700 /data \
    && install -d -o bunrui -g bunrui -m 755 /var/cache/bunrui
COPY --from=build /opt/bunrui /opt/bunrui
# Any user may read the cache: one who cannot write to it starts from a copy.
ENV PATH=/opt/bunrui/bin:$PATH \
    NUMBA_CACHE_DIR=/var/cache/bunrui \
    BUNRUI_DATA_DIR=/data \
    BUNRUI_HOST=0.0.0.0 \
    BUNRUI_PORT=8000
USER 10001
WORKDIR /data
RUN bunrui compile
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=90s \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', os.environ['BUNRUI_PORT']); c.request('GET', '/health/ready?only=predict'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["bunrui"]
CMD ["serve"]
