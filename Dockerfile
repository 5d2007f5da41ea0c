# One image for CPU and GPU: torch's wheels carry CUDA, and the host gives only its driver.
FROM python:3.12-slim

# PyAV and imageio-ffmpeg bring their own FFmpeg, so nothing comes from the distribution.
RUN --mount=type=bind,target=/source --mount=type=cache,target=/root/.cache/pip \
    pip install '/source[postgres,s3,vae]'

# Open to every user, so that a container can run as whoever owns the videos.
RUN install -d -m 1777 /upreel /store
ENV UPREEL_HOME=/upreel HOME=/upreel USER=upreel
USER 1000:1000

ENTRYPOINT ["upreel"]
CMD ["worker"]
