# Untested: this file has never been built by a Docker engine. See docs/production.md.
FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml requirements.lock README.md LICENSE ./
COPY src src
ARG EXTRAS=postgres
RUN python -m venv /opt/memsift && /opt/memsift/bin/pip install --no-cache-dir -c requirements.lock ".[$EXTRAS]"

FROM python:3.11-slim
# A new named volume takes its owner and mode from these folders. There is no VOLUME line: an anonymous volume is
# left behind by the next `docker run`, and would hide the warning that the data is on none.
RUN useradd --uid 10001 --create-home memsift && install -d -o memsift -g memsift -m 700 /data /backups /models
COPY --from=build /opt/memsift /opt/memsift
ENV PATH=/opt/memsift/bin:$PATH \
    MEMSIFT_HOME=/data \
    MEMSIFT_BACKUP_DIR=/backups \
    MEMSIFT_MODEL_CACHE=/models \
    MEMSIFT_HOST=0.0.0.0
USER 10001
EXPOSE 8888
# The first start downloads the encoder.
HEALTHCHECK --start-period=10m CMD ["python", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8888); c.request('GET', '/health'); raise SystemExit(c.getresponse().status != 200)"]
ENTRYPOINT ["memsift"]
CMD ["serve"]
