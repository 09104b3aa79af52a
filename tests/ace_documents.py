"""Model-written documents in the format of ACE 2005."""

import re
from xml.sax.saxutils import escape

NEWS = """<DOC>
<DOCID> {name} </DOCID>
<DOCTYPE
 SOURCE="newswire"> NEWS STORY </DOCTYPE>
<DATETIME> 2003-04-01 </DATETIME>
<BODY><TEXT>
<QUOTE PREVIOUSPOST="Quoted words.
They do not count."/>
Smith &amp; Co hired Mr. Ada
Byron in anti-Oslo talks. Nothing happened. Bo works there. Acme pays.
</TEXT></BODY></DOC>
"""
MENTIONS = {"Smith &amp; Co": "ORG", "Ada\nByron": "PER", "Oslo": "GPE", "Bo": "PER", "Acme": "ORG"}
RELATIONS = [("ORG-AFF", "Employment", 1, 0), ("PHYS", "Located", 1, 2), ("ORG-AFF", "Founder", 3, 4)]


def write_document(root, place, sgm=NEWS, mentions=MENTIONS, relations=RELATIONS, trigger="hired"):
    sgm = sgm.replace("{name}", place.rpartition("/")[2])
    text = re.sub(r"<[^>]*>", "", sgm)

    def at(part, words):
        start = text.index(words)
        shown = escape(words.replace("&amp;", "&"))
        return f'<{part}><charseq START="{start}" END="{start + len(words) - 1}">{shown}</charseq></{part}>'

    body = "".join(
        f'<entity ID="E{n}" TYPE="{kind}"><entity_mention ID="M{n}">{at("extent", text.strip())}'
        f"{at('head', words)}</entity_mention></entity>"
        for n, (words, kind) in enumerate(mentions.items())
    )
    body += '<timex2 ID="T"><timex2_mention ID="T1"/></timex2><relation TYPE="METONYMY"/>'
    for kind, subtype, head, tail in relations:
        roles = {"Time-Within": "T1", "Arg-2": f"M{tail}", "Arg-1": f"M{head}"}
        arguments = "".join(f'<relation_mention_argument REFID="{to}" ROLE="{role}"/>' for role, to in roles.items())
        body += f'<relation TYPE="{kind}" SUBTYPE="{subtype}">'
        body += f"<relation_mention>{arguments}</relation_mention></relation>"
    if trigger:
        body += (
            f'<event TYPE="Personnel" SUBTYPE="Start-Position"><event_mention>{at("anchor", trigger)}'
            '<event_mention_argument REFID="T1" ROLE="Time-Within"/>'
            '<event_mention_argument REFID="M1" ROLE="Person"/></event_mention></event>'
        )
    (root / "data" / place).parent.mkdir(parents=True, exist_ok=True)
    (root / f"data/{place}.sgm").write_bytes(sgm.encode())
    doctype = '<?xml version="1.0"?><!DOCTYPE source_file SYSTEM "apf.v5.1.1.dtd">'
    annotations = f"{doctype}<source_file><document>{body}</document></source_file>"
    (root / f"data/{place}.apf.xml").write_bytes(annotations.encode())
    return root
