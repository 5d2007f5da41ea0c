"""What a file or folder is, going by its name. Suffixes are in lower case."""


def _suffixes(extensions: str) -> frozenset[str]:
    return frozenset(f".{extension}" for extension in extensions.split())


VIDEO_SUFFIXES = _suffixes("""
    264 265 3g2 3gp amv asf avi dav dif divx dv dvr-ms f4v flv gif h264 h265 hevc iso ivf m1v m2p m2t m2ts m2v
    m4v mjpeg mk3d mkv mod mov mp4 mpe mpeg mpg mpv mts mxf nut ogm ogv qt rm rmvb tod tp trp ts vob vro webm
    wmv wtv xvid y4m
""")
STILL_SUFFIXES = _suffixes("bmp dpx jpeg jpg png ppm tga tif tiff webp")
DISC_SUFFIXES = _suffixes("bup ifo img iso mdf nrg")
DISC_FOLDERS = ("VIDEO_TS", "BDMV")
