"""`unpooled ui`: pages for one person, served on this machine alone.

Whatever someone has chosen so far travels in the page's address and forms. So the back button and
several tabs work, and a form does just what it showed.
"""
