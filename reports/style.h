/* The style sheet that every page carries, for light and dark screens of any width. */
#ifndef KM_REPORTS_STYLE_H
#define KM_REPORTS_STYLE_H

extern const char km_page_style[];

#endif
