FROM python:3.11-slim

COPY . /tmp/cdmwatch
RUN pip install --no-cache-dir -c /tmp/cdmwatch/constraints.txt /tmp/cdmwatch \
    && rm -r /tmp/cdmwatch \
    && useradd --uid 1000 --create-home cdmwatch \
    && install -d -o cdmwatch -m 700 /data

USER cdmwatch
# HOME and USER are set outright, as the container may be run under another user id.
ENV CDMWATCH_HOME=/data HOME=/tmp USER=cdmwatch PYTHONUNBUFFERED=1
WORKDIR /data
CMD ["cdmwatch", "serve"]
