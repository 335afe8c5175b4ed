-- A number in (0, 1) that depends only on its text, so every draw repeats on any machine.
CREATE MACRO draw(text) AS (('0x' || md5(text)[:12])::BIGINT + 0.5) / 281474976710656;
-- The same for a pair and its mirror image.
CREATE MACRO pair_key(a, b) AS md5(least(a, b) || ' ' || greatest(a, b))[:16];
-- The same for sentences that differ only in case, spacing or punctuation.
CREATE MACRO letters(text) AS regexp_replace(lower(text), '[^\pL\pN_]', '', 'g');

-- The text less the long numbers that identify nobody: dates, years, decimals and round amounts.
CREATE MACRO without_quantities(text) AS regexp_replace(
    text,
    '(^|[^\d\s.\pP+]\s|[(,:;"“]\s?)('
    || '(1[5-9]|20)\d\d[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](1[5-9]|20)\d\d'
    || '|(1\d|20)\d\d( ?[\p{Pd}/] ?| \(?)(1\d|20)\d\d'
    || '|\d+\.\d+|[1-9]\d{0,2}([ .]?000)+|[1-9]\d?00\p{Pd}[1-9]\d?00'
    || ')($|[.)]?\s*[^\d\s().\p{Pd}/]|[.)]+$)',
    '\1# ',
    'g'
);
-- Seven or more digits, grouped as phone and card numbers are.
CREATE MACRO has_long_number(text) AS regexp_matches(text, '(\p{Nd}[\s().\p{Pd}/]{0,3}){6}\p{Nd}');
-- An e-mail address or such a number. The cheap test of each comes first.
CREATE MACRO is_personal(text) AS
    if('@' IN text, regexp_matches(text, '[\pL\pN_+-]( @ |@)[\pL\pN][\pL\pN-]*\. ?\pL{2}'), false)
    OR if(has_long_number(text), has_long_number(without_quantities(text)), false);
