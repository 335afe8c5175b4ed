-- A number in (0, 1) that depends only on its text, so every draw repeats on any machine.
CREATE MACRO draw(text) AS (('0x' || md5(text)[:12])::BIGINT + 0.5) / 281474976710656;
