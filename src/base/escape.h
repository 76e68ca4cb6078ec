/* Users' text, written so that it stays text. Bytes that are not UTF-8 become U+FFFD, and so do
 * control characters that the format cannot hold. */
#pragma once

#include "base/buf.h"

void escape_xml(Buf *out, Str text);      /* Also for HTML, in content or a quoted attribute. */
void escape_json(Buf *out, Str text);     /* With its quotes. */
void escape_terminal(Buf *out, Str text); /* Keeps newlines and tabs. */
void escape_line(Buf *out, Str text);     /* Makes spaces of them. */
