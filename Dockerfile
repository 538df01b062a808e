FROM python:3.14-slim

ENV PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 CMB_DATA_DIR=/data

# The lock file also pins the tools for tests and benchmarks, so it serves as constraints only.
RUN --mount=type=bind,target=/source,rw \
    grep '==' /source/requirements.lock | sed 's/ \\$//' > /tmp/constraints.txt \
    && pip install --constraint /tmp/constraints.txt "/source[maps,s3]" \
    && useradd --create-home --uid 10001 cmb \
    && install --directory --owner cmb --mode 700 /data

USER cmb
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --start-period=60s \
    CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/readyz')"]
ENTRYPOINT ["cmb"]
CMD ["serve", "--host", "0.0.0.0"]
