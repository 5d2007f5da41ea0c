"""The baseline, which is how most tools work: decode a frame, run the model eagerly, encode it.

python benchmarks/plain_loop.py CHECKPOINT SOURCE OUTPUT
"""

import sys

import av
import spandrel
import torch


@torch.inference_mode()
def upscale(checkpoint: str, source: str, output: str) -> None:
    model = spandrel.ModelLoader().load_from_file(checkpoint).eval()
    with av.open(source) as reader, av.open(output, "w") as writer:
        video = reader.streams.video[0]
        encoder = writer.add_stream("libx264", video.average_rate, {"preset": "veryfast", "crf": "17"})
        codec, given = encoder.codec_context, video.codec_context
        codec.width, codec.height = given.width * model.scale, given.height * model.scale
        for frame in reader.decode(video):
            picture = torch.from_numpy(frame.to_ndarray(format="rgb24")).permute(2, 0, 1).contiguous() / 255
            result = (model(picture[None])[0] * 255).round().byte().permute(1, 2, 0).contiguous()
            writer.mux(encoder.encode(av.VideoFrame.from_ndarray(result.numpy(), "rgb24")))
        writer.mux(encoder.encode(None))


if __name__ == "__main__":
    upscale(*sys.argv[1:])
