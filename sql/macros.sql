-- A number in (0, 1) that depends only on its text, so every draw repeats on any machine.
CREATE MACRO draw(text) AS (('0x' || md5(text)[:12])::BIGINT + 0.5) / 281474976710656;
-- The same for a pair and its mirror image.
CREATE MACRO pair_key(a, b) AS md5(least(a, b) || ' ' || greatest(a, b))[:16];
-- The same for sentences that differ only in case, spacing or punctuation.
CREATE MACRO letters(text) AS regexp_replace(lower(text), '[^\pL\pN_]', '', 'g');
