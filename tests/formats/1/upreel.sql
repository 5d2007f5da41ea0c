BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE fleet (
	id TEXT NOT NULL, 
	paused BOOLEAN NOT NULL, 
	store TEXT, 
	PRIMARY KEY (id)
);
INSERT INTO "fleet" VALUES('0f2a1631e71d2f1b',0,'/tmp/upreel-frozen/home/store');
CREATE TABLE jobs (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	state TEXT NOT NULL, 
	priority TEXT NOT NULL, 
	local BOOLEAN NOT NULL, 
	source TEXT NOT NULL, 
	source_facts TEXT NOT NULL, 
	source_anchor TEXT, 
	source_gone BOOLEAN NOT NULL, 
	fingerprint TEXT, 
	output TEXT NOT NULL, 
	output_anchor TEXT, 
	overwrite BOOLEAN NOT NULL, 
	replaces TEXT, 
	options TEXT NOT NULL, 
	weights TEXT NOT NULL, 
	weights_identity TEXT, 
	weights_sha256 TEXT, 
	tile INTEGER, 
	frames_done INTEGER NOT NULL, 
	frames_total INTEGER, 
	warnings TEXT NOT NULL, 
	error TEXT, 
	waiting_for TEXT, 
	wake_at DOUBLE, 
	staged TEXT, 
	output_sha256 TEXT, 
	output_facts TEXT, 
	created_at DOUBLE NOT NULL, 
	queued_at DOUBLE NOT NULL, 
	started_at DOUBLE, 
	finished_at DOUBLE, 
	PRIMARY KEY (number), 
	UNIQUE (id)
);
INSERT INTO "jobs" VALUES(1,'e8d9adc3eb4d','done','normal',1,'/tmp/upreel-frozen/in/done.mkv','{"size": 11019, "mtime_ms": 1700000000000}','{"folder": "/tmp/upreel-frozen/in", "inode": 2146529, "mount_point": "/"}',0,NULL,'/tmp/upreel-frozen/out/done.mkv','{"folder": "/tmp/upreel-frozen", "inode": 2146498, "mount_point": "/"}',0,NULL,'{"model": "lite", "model_option": {}, "lora": [], "pre_model": [], "strength": 1.0, "color_fix": null, "repeat_tolerance": 0.0, "scale": null, "height": null, "fit": null, "crop": null, "start": 0.0, "duration": null, "deinterlace": "auto", "container": "mkv", "codec": null, "crf": null, "encoder_preset": null, "bit_depth": null, "sdr": false, "strip_metadata": false, "phone": false, "tile": null, "segment_seconds": 20.0, "seed": 0}','{}','fe1c961b0fe6d25cce2a9e1522af0d9d5e53d50d7c9d28789a56eca8c0c6399a','88c2526d2a408e260a852c36e658a3bdec75697e95c95e588c5b78daf32bfcad',NULL,8,8,'[]',NULL,NULL,NULL,NULL,'7c1bc1478d548abf91efc306adf00cc46a00ffbff3d8947a70ef92870235ffc8','{"size": 11353, "mtime_ms": 1798373624634}',1.7983736209324920177e+09,1.7983736209324920177e+09,1.79837362379062700272e+09,1.79837362466651105885e+09);
INSERT INTO "jobs" VALUES(2,'19bb2ed0cc22','done','normal',1,'/tmp/upreel-frozen/in/half-done.mkv','{"size": 24651, "mtime_ms": 1700000000000}','{"folder": "/tmp/upreel-frozen/in", "inode": 2146529, "mount_point": "/"}',0,NULL,'/tmp/upreel-frozen/expected/half-done.mkv','{"folder": "/tmp/upreel-frozen", "inode": 2146498, "mount_point": "/"}',0,NULL,'{"model": "lite", "model_option": {}, "lora": [], "pre_model": [], "strength": 1.0, "color_fix": null, "repeat_tolerance": 0.0, "scale": null, "height": null, "fit": null, "crop": null, "start": 0.0, "duration": null, "deinterlace": "auto", "container": "mkv", "codec": "ffv1", "crf": null, "encoder_preset": null, "bit_depth": null, "sdr": false, "strip_metadata": false, "phone": false, "tile": null, "segment_seconds": 0.08, "seed": 0}','{}','fe1c961b0fe6d25cce2a9e1522af0d9d5e53d50d7c9d28789a56eca8c0c6399a','88c2526d2a408e260a852c36e658a3bdec75697e95c95e588c5b78daf32bfcad',NULL,16,16,'[]',NULL,NULL,NULL,NULL,'ec2664703a26e4a142f34bd74ebef593c7c40fc680f2d07129778176c24d0bef','{"size": 125781, "mtime_ms": 1798373625300}',1.79837362469686341285e+09,1.79837362469686341285e+09,1.79837362471618390086e+09,1.79837362533247613902e+09);
INSERT INTO "jobs" VALUES(3,'bfd7aee9cb45','failed','normal',1,'/tmp/upreel-frozen/in/failed.mkv','{"size": 11019, "mtime_ms": 1700000000000}','{"folder": "/tmp/upreel-frozen/in", "inode": 2146529, "mount_point": "/"}',0,NULL,'/tmp/upreel-frozen/out/failed.mkv','{"folder": "/tmp/upreel-frozen/out", "inode": 2146503, "mount_point": "/"}',0,NULL,'{"model": "lite", "model_option": {}, "lora": [], "pre_model": [], "strength": 1.0, "color_fix": null, "repeat_tolerance": 0.0, "scale": null, "height": null, "fit": null, "crop": null, "start": 99.0, "duration": null, "deinterlace": "auto", "container": "mkv", "codec": null, "crf": null, "encoder_preset": null, "bit_depth": null, "sdr": false, "strip_metadata": false, "phone": false, "tile": null, "segment_seconds": 20.0, "seed": 0}','{}','fe1c961b0fe6d25cce2a9e1522af0d9d5e53d50d7c9d28789a56eca8c0c6399a',NULL,NULL,0,NULL,'[]','/tmp/upreel-frozen/in/failed.mkv: its video ends at 0.32 s, so that part has no frames; check --start and --duration',NULL,NULL,NULL,NULL,NULL,1.79837362535845732692e+09,1.79837362535845732692e+09,1.7983736253781969547e+09,1.79837362563913726802e+09);
INSERT INTO "jobs" VALUES(4,'5a9800d36a03','done','normal',1,'/tmp/upreel-frozen/drop/dropped.mkv','{"size": 11019, "mtime_ms": 1700000000000}','{"folder": "/tmp/upreel-frozen/drop", "inode": 2146549, "mount_point": "/"}',0,'1a7f4edc9aad8ba89696950cee341c050414d75c5baca8134c20e91a3d4daf83','/tmp/upreel-frozen/out/dropped/dropped.mkv','{"folder": "/tmp/upreel-frozen/out", "inode": 2146503, "mount_point": "/"}',0,NULL,'{"model": "bicubic", "model_option": {}, "lora": [], "pre_model": [], "strength": 1.0, "color_fix": null, "repeat_tolerance": 0.0, "scale": null, "height": 72, "fit": null, "crop": [2, 2, 2, 2], "start": 0.0, "duration": null, "deinterlace": "auto", "container": "mkv", "codec": "ffv1", "crf": null, "encoder_preset": null, "bit_depth": null, "sdr": false, "strip_metadata": true, "phone": false, "tile": null, "segment_seconds": 20.0, "seed": 0}','{}','654325cac2eab7329a537159ae8eac6b785b069f0ce5da2995cfa5295b9f24a4','9a51313f5d2ae2c0a7e47e56f28cf793277fe65940874edbfd2418acb9c85027',NULL,8,8,'[]',NULL,NULL,NULL,NULL,'c22631ecc04245e06b46b3b868dbb80254e4933fea9eabda76ad43698e6d17bf','{"size": 33916, "mtime_ms": 1798373629466}',1.79837362652124977107e+09,1.79837362652124977107e+09,1.79837362905670428278e+09,1798373629.51047);
INSERT INTO "jobs" VALUES(5,'29b3717ff500','queued','urgent',0,'/tmp/upreel-frozen/in/queued.mkv','{"size": 11019, "mtime_ms": 1700000000000}','{"folder": "/tmp/upreel-frozen/in", "inode": 2146529, "mount_point": "/"}',0,NULL,'/tmp/upreel-frozen/out/queued.mkv','{"folder": "/tmp/upreel-frozen/out", "inode": 2146503, "mount_point": "/"}',0,NULL,'{"model": "bicubic", "model_option": {}, "lora": [], "pre_model": [], "strength": 1.0, "color_fix": null, "repeat_tolerance": 0.0, "scale": null, "height": 72, "fit": null, "crop": null, "start": 0.0, "duration": null, "deinterlace": "auto", "container": "mkv", "codec": "ffv1", "crf": null, "encoder_preset": null, "bit_depth": null, "sdr": false, "strip_metadata": true, "phone": false, "tile": null, "segment_seconds": 20.0, "seed": 0}','{}','654325cac2eab7329a537159ae8eac6b785b069f0ce5da2995cfa5295b9f24a4',NULL,NULL,0,NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,1.79837362998473906513e+09,1.79837362998473906513e+09,NULL,NULL);
INSERT INTO "jobs" VALUES(6,'79e7fb0c9795','cancelled','normal',0,'/tmp/upreel-frozen/in/cancelled.mkv','{"size": 11019, "mtime_ms": 1700000000000}','{"folder": "/tmp/upreel-frozen/in", "inode": 2146529, "mount_point": "/"}',0,NULL,'/tmp/upreel-frozen/out/cancelled.mkv','{"folder": "/tmp/upreel-frozen/out", "inode": 2146503, "mount_point": "/"}',0,NULL,'{"model": "lanczos", "model_option": {}, "lora": [], "pre_model": [], "strength": 1.0, "color_fix": null, "repeat_tolerance": 0.0, "scale": null, "height": null, "fit": {"width": 128, "height": 128, "mode": "pad"}, "crop": null, "start": 0.0, "duration": null, "deinterlace": "auto", "container": "mkv", "codec": null, "crf": null, "encoder_preset": null, "bit_depth": null, "sdr": false, "strip_metadata": false, "phone": false, "tile": null, "segment_seconds": 20.0, "seed": 0}','{}','654325cac2eab7329a537159ae8eac6b785b069f0ce5da2995cfa5295b9f24a4',NULL,NULL,0,NULL,'[]',NULL,NULL,NULL,NULL,NULL,NULL,1.79837363002525281907e+09,1.79837363002525281907e+09,NULL,1.7983736300401027202e+09);
INSERT INTO "jobs" VALUES(7,'73ec800ec165','running','normal',1,'/tmp/upreel-frozen/in/half-done.mkv','{"size": 24651, "mtime_ms": 1700000000000}','{"folder": "/tmp/upreel-frozen/in", "inode": 2146529, "mount_point": "/"}',0,NULL,'/tmp/upreel-frozen/out/half-done.mkv','{"folder": "/tmp/upreel-frozen/out", "inode": 2146503, "mount_point": "/"}',0,NULL,'{"model": "lite", "model_option": {}, "lora": [], "pre_model": [], "strength": 1.0, "color_fix": null, "repeat_tolerance": 0.0, "scale": null, "height": null, "fit": null, "crop": null, "start": 0.0, "duration": null, "deinterlace": "auto", "container": "mkv", "codec": "ffv1", "crf": null, "encoder_preset": null, "bit_depth": null, "sdr": false, "strip_metadata": false, "phone": false, "tile": null, "segment_seconds": 0.08, "seed": 0}','{}','fe1c961b0fe6d25cce2a9e1522af0d9d5e53d50d7c9d28789a56eca8c0c6399a','88c2526d2a408e260a852c36e658a3bdec75697e95c95e588c5b78daf32bfcad',NULL,8,16,'[]',NULL,NULL,NULL,NULL,NULL,NULL,1.79837363098347568514e+09,1.79837363098347568514e+09,1.79837363346737074852e+09,NULL);
CREATE TABLE notices (
	number INTEGER NOT NULL, 
	folder TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	message TEXT NOT NULL, 
	PRIMARY KEY (number)
);
CREATE TABLE plans (
	job_id TEXT NOT NULL, 
	json TEXT NOT NULL, 
	PRIMARY KEY (job_id), 
	FOREIGN KEY(job_id) REFERENCES jobs (id)
);
INSERT INTO "plans" VALUES('e8d9adc3eb4d','{"video": {"reading": {"demuxer": "matroska,webm", "stream": 0, "codec": "ffv1", "start": [0, 795, 1174, 0], "entries": {"source_frames": "eJwDAAAAAAE=", "checksums": "eJwDAAAAAAE=", "landmarks": []}, "damaged": false}, "timing": {"source_frames": "eJxjYIAARjJpAAEgAAg=", "recipes": "eJxjYKAMAAAAQAAB", "ticks": "eJxjYICAA0KU0QDr+AaR", "origin_ticks": 0, "skipped_seconds": 0.0, "excerpt": false, "rate": "25", "source_rate": "25", "cadence": "progressive", "cuts": []}, "pictures": {"geometry": {"stored": [64, 48], "pixel_aspect": "1", "placements": [], "turn": [false, false, false], "crop": [0, 0, 0, 0], "picture": [128, 96], "output": [128, 96]}, "stored_format": {"size": [64, 48], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "input_format": {"size": [64, 48], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "format": {"size": [128, 96], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "source_light": {"primaries": 1, "transfer": 1, "mastering_display": null, "content_light": null}, "light": {"primaries": 1, "transfer": 1, "mastering_display": null, "content_light": null}, "encoding": {"encoder": "libx264", "codec": "h264", "pixel_format": "yuv420p", "options": {"crf": "17", "preset": "medium", "x264-params": "stitchable=1"}}}, "container": "mkv", "tracks": [{"stream": 1, "kind": "audio", "codec": "flac", "encoder": null, "language": null, "channels": 1, "dispositions": [], "splices": [], "broken_packets": [], "end_ticks": 38400}], "chapter_count": 0, "strip_metadata": false, "repeated_share": 0.0, "estimated_bytes": 2540, "warnings": [], "summary": [["Video", "ffv1, 64x48"], ["Colour", "8-bit 4:2:0 BT.601"], ["Fields", "progressive"], ["Frames", "8 at 25 a second, lasting 0:00:00.32"], ["Shots", "1"], ["Audio", "flac, 1 channel; will be copied"], ["Output", "MKV, h264, 128x96, 8-bit 4:2:0 BT.601"]]}, "segments": [[0, 8]], "model_name": "lite", "weights_sha256": "88c2526d2a408e260a852c36e658a3bdec75697e95c95e588c5b78daf32bfcad", "needs_gpu": false, "warnings": []}');
INSERT INTO "plans" VALUES('19bb2ed0cc22','{"video": {"reading": {"demuxer": "matroska,webm", "stream": 0, "codec": "ffv1", "start": [0, 799, 3043, 0], "entries": {"source_frames": "eJwDAAAAAAE=", "checksums": "eJwDAAAAAAE=", "landmarks": []}, "damaged": false}, "timing": {"source_frames": "eJxjYEAFjHTmAwACQAAI", "recipes": "eJxjZoAARij9HwroxQcAM4c31A==", "ticks": "eJxjYICABM6BpQG+RwaR", "origin_ticks": 0, "skipped_seconds": 0.0, "excerpt": false, "rate": "50", "source_rate": "25", "cadence": "interlaced", "cuts": []}, "pictures": {"geometry": {"stored": [64, 48], "pixel_aspect": "1", "placements": [], "turn": [false, false, false], "crop": [0, 0, 0, 0], "picture": [128, 96], "output": [128, 96]}, "stored_format": {"size": [64, 48], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "input_format": {"size": [64, 48], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "format": {"size": [128, 96], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "source_light": {"primaries": 1, "transfer": 1, "mastering_display": null, "content_light": null}, "light": {"primaries": 1, "transfer": 1, "mastering_display": null, "content_light": null}, "encoding": {"encoder": "ffv1", "codec": "ffv1", "pixel_format": "yuv420p", "options": {"level": "3", "g": "1", "slicecrc": "1"}}}, "container": "mkv", "tracks": [{"stream": 1, "kind": "audio", "codec": "flac", "encoder": null, "language": null, "channels": 1, "dispositions": [], "splices": [], "broken_packets": [], "end_ticks": 38400}], "chapter_count": 0, "strip_metadata": false, "repeated_share": 0.0, "estimated_bytes": 123945, "warnings": [], "summary": [["Video", "ffv1, 64x48"], ["Colour", "8-bit 4:2:0 BT.601"], ["Fields", "interlaced; each field will become a frame, top first"], ["Frames", "16 at 50 a second, lasting 0:00:00.32"], ["Shots", "1"], ["Audio", "flac, 1 channel; will be copied"], ["Output", "MKV, ffv1, 128x96, 8-bit 4:2:0 BT.601"]]}, "segments": [[0, 4], [4, 8], [8, 12], [12, 16]], "model_name": "lite", "weights_sha256": "88c2526d2a408e260a852c36e658a3bdec75697e95c95e588c5b78daf32bfcad", "needs_gpu": false, "warnings": []}');
INSERT INTO "plans" VALUES('5a9800d36a03','{"video": {"reading": {"demuxer": "matroska,webm", "stream": 0, "codec": "ffv1", "start": [0, 795, 1174, 0], "entries": {"source_frames": "eJwDAAAAAAE=", "checksums": "eJwDAAAAAAE=", "landmarks": []}, "damaged": false}, "timing": {"source_frames": "eJxjYIAARjJpAAEgAAg=", "recipes": "eJxjYKAMAAAAQAAB", "ticks": "eJxjYICAA0KU0QDr+AaR", "origin_ticks": 0, "skipped_seconds": 0.0, "excerpt": false, "rate": "25", "source_rate": "25", "cadence": "progressive", "cuts": []}, "pictures": {"geometry": {"stored": [64, 48], "pixel_aspect": "1", "placements": [], "turn": [false, false, false], "crop": [2, 2, 2, 2], "picture": [98, 72], "output": [98, 72]}, "stored_format": {"size": [64, 48], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "input_format": {"size": [60, 44], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "format": {"size": [98, 72], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "source_light": {"primaries": 1, "transfer": 1, "mastering_display": null, "content_light": null}, "light": {"primaries": 1, "transfer": 1, "mastering_display": null, "content_light": null}, "encoding": {"encoder": "ffv1", "codec": "ffv1", "pixel_format": "yuv420p", "options": {"level": "3", "g": "1", "slicecrc": "1"}}}, "container": "mkv", "tracks": [{"stream": 1, "kind": "audio", "codec": "flac", "encoder": null, "language": null, "channels": 1, "dispositions": [], "splices": [], "broken_packets": [], "end_ticks": 38400}], "chapter_count": 0, "strip_metadata": true, "repeated_share": 0.0, "estimated_bytes": 36345, "warnings": [], "summary": [["Video", "ffv1, 64x48"], ["Colour", "8-bit 4:2:0 BT.601"], ["Fields", "progressive"], ["Frames", "8 at 25 a second, lasting 0:00:00.32"], ["Shots", "1"], ["Shape", "will be cropped by 2:2:2:2 to 60x44"], ["Audio", "flac, 1 channel; will be copied"], ["Output", "MKV, ffv1, 98x72, 8-bit 4:2:0 BT.601"]]}, "segments": [[0, 8]], "model_name": "bicubic", "weights_sha256": "9a51313f5d2ae2c0a7e47e56f28cf793277fe65940874edbfd2418acb9c85027", "needs_gpu": false, "warnings": []}');
INSERT INTO "plans" VALUES('73ec800ec165','{"video": {"reading": {"demuxer": "matroska,webm", "stream": 0, "codec": "ffv1", "start": [0, 799, 3043, 0], "entries": {"source_frames": "eJwDAAAAAAE=", "checksums": "eJwDAAAAAAE=", "landmarks": []}, "damaged": false}, "timing": {"source_frames": "eJxjYEAFjHTmAwACQAAI", "recipes": "eJxjZoAARij9HwroxQcAM4c31A==", "ticks": "eJxjYICABM6BpQG+RwaR", "origin_ticks": 0, "skipped_seconds": 0.0, "excerpt": false, "rate": "50", "source_rate": "25", "cadence": "interlaced", "cuts": []}, "pictures": {"geometry": {"stored": [64, 48], "pixel_aspect": "1", "placements": [], "turn": [false, false, false], "crop": [0, 0, 0, 0], "picture": [128, 96], "output": [128, 96]}, "stored_format": {"size": [64, 48], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "input_format": {"size": [64, 48], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "format": {"size": [128, 96], "matrix": "bt601", "full_range": false, "bit_depth": 8, "chroma_step": [2, 2], "siting": "left"}, "source_light": {"primaries": 1, "transfer": 1, "mastering_display": null, "content_light": null}, "light": {"primaries": 1, "transfer": 1, "mastering_display": null, "content_light": null}, "encoding": {"encoder": "ffv1", "codec": "ffv1", "pixel_format": "yuv420p", "options": {"level": "3", "g": "1", "slicecrc": "1"}}}, "container": "mkv", "tracks": [{"stream": 1, "kind": "audio", "codec": "flac", "encoder": null, "language": null, "channels": 1, "dispositions": [], "splices": [], "broken_packets": [], "end_ticks": 38400}], "chapter_count": 0, "strip_metadata": false, "repeated_share": 0.0, "estimated_bytes": 123945, "warnings": [], "summary": [["Video", "ffv1, 64x48"], ["Colour", "8-bit 4:2:0 BT.601"], ["Fields", "interlaced; each field will become a frame, top first"], ["Frames", "16 at 50 a second, lasting 0:00:00.32"], ["Shots", "1"], ["Audio", "flac, 1 channel; will be copied"], ["Output", "MKV, ffv1, 128x96, 8-bit 4:2:0 BT.601"]]}, "segments": [[0, 4], [4, 8], [8, 12], [12, 16]], "model_name": "lite", "weights_sha256": "88c2526d2a408e260a852c36e658a3bdec75697e95c95e588c5b78daf32bfcad", "needs_gpu": false, "warnings": []}');
CREATE TABLE steps (
	id INTEGER NOT NULL, 
	job_id TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	"index" INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	queue TEXT NOT NULL, 
	rank INTEGER, 
	sent_at DOUBLE, 
	attempt INTEGER NOT NULL, 
	failures INTEGER NOT NULL, 
	error TEXT, 
	worker TEXT, 
	device TEXT, 
	lease_until DOUBLE, 
	start_frame INTEGER, 
	end_frame INTEGER, 
	frames_done INTEGER NOT NULL, 
	frames_per_second DOUBLE, 
	artifact TEXT, 
	started_at DOUBLE, 
	finished_at DOUBLE, 
	PRIMARY KEY (id), 
	UNIQUE (job_id, kind, "index"), 
	FOREIGN KEY(job_id) REFERENCES jobs (id)
);
INSERT INTO "steps" VALUES(1,'e8d9adc3eb4d','plan',0,'done','any',4,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837365379062700272e+09,NULL,NULL,8,1.8734482304254704843e+01,NULL,1.79837362379062700272e+09,1.79837362421764707567e+09);
INSERT INTO "steps" VALUES(2,'e8d9adc3eb4d','segment',0,'done','any',3,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837365422709012036e+09,0,8,8,2.67155460756423828176e+01,'{"key": "jobs/e8d9adc3eb4d/000000-1.segment", "sha256": "91def814e31d74697c76d288ce397185d50347f5801ebecac18a024fbdd0b8c6"}',1.79837362422709012028e+09,1.79837362452654123306e+09);
INSERT INTO "steps" VALUES(3,'e8d9adc3eb4d','assemble',0,'done','any',0,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837365453884649281e+09,NULL,NULL,8,6.26642164552612328503e+01,NULL,1.79837362453884649273e+09,1.79837362466651105885e+09);
INSERT INTO "steps" VALUES(4,'19bb2ed0cc22','plan',0,'done','any',4,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837365471618390077e+09,NULL,NULL,16,3.52375537551129696116e+02,NULL,1.79837362471618390086e+09,1798373624.76159);
INSERT INTO "steps" VALUES(5,'19bb2ed0cc22','segment',0,'done','any',3,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837365477487111094e+09,0,4,4,34.0566310819342,'{"key": "jobs/19bb2ed0cc22/000000-1.segment", "sha256": "f598afb693fe86bd27418f6fa5868e069b7cd4bc0cf86c8cc720b418b20a61ae"}',1.7983736247748711109e+09,1.79837362489232254021e+09);
INSERT INTO "steps" VALUES(6,'19bb2ed0cc22','segment',1,'done','any',3,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837365489920759202e+09,4,8,4,3.63762071402862900986e+01,'{"key": "jobs/19bb2ed0cc22/000001-1.segment", "sha256": "4a3882eb680049d417e91381c4af387668776bfec22a089239558cf498a91ee3"}',1.79837362489920759203e+09,1.79837362500916957859e+09);
INSERT INTO "steps" VALUES(7,'19bb2ed0cc22','segment',2,'done','any',3,NULL,1,0,NULL,'frozen-local-1','cpu',1798373655.01431,8,12,4,3.7484368122722472095e+01,'{"key": "jobs/19bb2ed0cc22/000002-1.segment", "sha256": "fa7da7f2ff09e5858e53a35ea6502a9491c9ea490a6905f1af62d2981d156cbf"}',1798373625.01431,1.79837362512102103234e+09);
INSERT INTO "steps" VALUES(8,'19bb2ed0cc22','segment',3,'done','any',3,NULL,1,0,NULL,'frozen-local-1','cpu',1.7983736551267125607e+09,12,16,4,3.74575039071221240752e+01,'{"key": "jobs/19bb2ed0cc22/000003-1.segment", "sha256": "a7407e2a4d9b9c065baefe78fc0be8843729c295b0de14afb4071fca352072f1"}',1.79837362512671256062e+09,1.79837362523350024218e+09);
INSERT INTO "steps" VALUES(9,'19bb2ed0cc22','assemble',0,'done','any',0,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837365523862171166e+09,NULL,NULL,16,1.70476774019824517834e+02,NULL,1.79837362523862171175e+09,1.79837362533247613902e+09);
INSERT INTO "steps" VALUES(10,'bfd7aee9cb45','plan',0,'held','any',4,NULL,1,1,'/tmp/upreel-frozen/in/failed.mkv: its video ends at 0.32 s, so that part has no frames; check --start and --duration','frozen-local-1','cpu',1.79837365537819695478e+09,NULL,NULL,0,NULL,NULL,1.7983736253781969547e+09,NULL);
INSERT INTO "steps" VALUES(11,'5a9800d36a03','plan',0,'done','any',4,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837365905670428269e+09,NULL,NULL,8,3.70695932494746855918e+01,NULL,1.79837362905670428278e+09,1.79837362927251458166e+09);
INSERT INTO "steps" VALUES(12,'5a9800d36a03','segment',0,'done','any',3,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837365928499984743e+09,0,8,8,98.4800908656005,'{"key": "jobs/5a9800d36a03/000000-1.segment", "sha256": "70aa6015958665b1ad46524577d5f0e228d5f0fcb89557494f2c80187e3c4377"}',1.79837362928499984743e+09,1.79837362936623454097e+09);
INSERT INTO "steps" VALUES(13,'5a9800d36a03','assemble',0,'done','any',0,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837365937435555455e+09,NULL,NULL,8,5.87741077762499912733e+01,NULL,1.7983736293743555546e+09,1798373629.51047);
INSERT INTO "steps" VALUES(14,'29b3717ff500','plan',0,'queued','any',2,0.0,0,0,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL);
INSERT INTO "steps" VALUES(15,'79e7fb0c9795','plan',0,'held','any',4,NULL,0,0,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL);
INSERT INTO "steps" VALUES(16,'73ec800ec165','plan',0,'done','any',4,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837366346737074856e+09,NULL,NULL,16,6.71281969207131652428e+01,NULL,1.79837363346737074852e+09,1.79837363370572066306e+09);
INSERT INTO "steps" VALUES(17,'73ec800ec165','segment',0,'done','any',3,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837366371737122534e+09,0,4,4,2.76734388221496807602e+01,'{"key": "jobs/73ec800ec165/000000-1.segment", "sha256": "f598afb693fe86bd27418f6fa5868e069b7cd4bc0cf86c8cc720b418b20a61ae"}',1.79837363371737122535e+09,1.79837363386191415783e+09);
INSERT INTO "steps" VALUES(18,'73ec800ec165','segment',1,'done','any',3,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837366386884450917e+09,4,8,4,3.7102958998628864152e+01,'{"key": "jobs/73ec800ec165/000001-1.segment", "sha256": "4a3882eb680049d417e91381c4af387668776bfec22a089239558cf498a91ee3"}',1.79837363386884450909e+09,1.79837363397665262222e+09);
INSERT INTO "steps" VALUES(19,'73ec800ec165','segment',2,'running','any',3,NULL,1,0,NULL,'frozen-local-1','cpu',1.79837366398362517362e+09,8,12,0,NULL,NULL,1.79837363398362517358e+09,NULL);
INSERT INTO "steps" VALUES(20,'73ec800ec165','segment',3,'queued','any',3,NULL,0,0,NULL,NULL,NULL,NULL,12,16,0,NULL,NULL,NULL,NULL);
INSERT INTO "steps" VALUES(21,'73ec800ec165','assemble',0,'held','any',NULL,NULL,0,0,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL);
CREATE TABLE workers (
	name TEXT NOT NULL, 
	host TEXT NOT NULL, 
	pid INTEGER NOT NULL, 
	device TEXT NOT NULL, 
	state TEXT NOT NULL, 
	error TEXT, 
	unfinished_self_tests INTEGER NOT NULL, 
	started_at DOUBLE NOT NULL, 
	seen_at DOUBLE NOT NULL, 
	lease_until DOUBLE NOT NULL, 
	PRIMARY KEY (name)
);
CREATE INDEX ix_jobs_fingerprint ON jobs (fingerprint);
CREATE INDEX ix_jobs_wake_at ON jobs (wake_at);
CREATE INDEX ix_jobs_state ON jobs (state);
CREATE UNIQUE INDEX one_live_job_per_output ON jobs (output) WHERE state IN ('queued', 'running');
CREATE INDEX ix_jobs_output ON jobs (output);
CREATE INDEX steps_by_job ON steps (job_id, state);
CREATE INDEX steps_by_lane ON steps (state, queue, rank, sent_at);
CREATE INDEX ix_steps_finished_at ON steps (finished_at);
CREATE INDEX ix_notices_folder ON notices (folder);
COMMIT;
