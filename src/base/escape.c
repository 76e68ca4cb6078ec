#include "base/escape.h"

static const char replacement[] = "\xef\xbf\xbd";

/* The length of the character at `at`, or 0 if its bytes are not one that XML allows. */
static int character_length(Str text, int64_t at)
{
    const unsigned char *c = (const unsigned char *)text.at + at;
    if (c[0] < 0x80)
        return (c[0] >= ' ' && c[0] != 0x7f) || c[0] == '\n' || c[0] == '\t';
    int length = c[0] >= 0xf8 ? 0 : c[0] >= 0xf0 ? 4 : c[0] >= 0xe0 ? 3 : c[0] >= 0xc0 ? 2 : 0;
    if (length == 0 || at + length > text.count)
        return 0;
    uint32_t code = c[0] & (0x7f >> length);
    for (int i = 1; i < length; i++) {
        if ((c[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (c[i] & 0x3f);
    }
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    bool reserved = (code >= 0xd800 && code < 0xe000) || code == 0xfffe || code == 0xffff;
    return code >= least[length] && code <= 0x10ffff && !reserved ? length : 0;
}

/* Each of the `special` characters is written as the spelling at its position. */
static void escape(Buf *out, Str text, const char *special, const char *const *spellings)
{
    for (int64_t at = 0, length; at < text.count; at += max64(length, 1)) {
        length = character_length(text, at);
        const char *found = length == 1 ? strchr(special, text.at[at]) : NULL;
        if (found)
            buf_text(out, spellings[found - special]);
        else
            buf_str(out, length ? (Str){text.at + at, length} : str_of(replacement));
    }
}

void escape_xml(Buf *out, Str text)
{
    escape(out, text, "&<>\"'", (const char *[]){"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"});
}

void escape_json(Buf *out, Str text)
{
    buf_char(out, '"');
    escape(out, text, "\"\\\n\t", (const char *[]){"\\\"", "\\\\", "\\n", "\\t"});
    buf_char(out, '"');
}

void escape_terminal(Buf *out, Str text)
{
    escape(out, text, "", NULL);
}

void escape_line(Buf *out, Str text)
{
    escape(out, text, "\n\t", (const char *[]){" ", " "});
}
