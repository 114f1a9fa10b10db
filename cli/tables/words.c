/* What the words of a title or of a comment say. */
#include "cli/tables/table.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdio.h>

enum { LONGEST_TEXT = 256 };

/* The one list of titles. If a title has several of these words, the first line that applies wins,
 * so `rating_date` is a time and `target_user` a target. Some apply only to a title's last word. */
static const struct {
  enum role role;
  bool last;
  const char *words;
} titles[] = {
    {TIME, true, " time timestamp ts unixtime date datetime day week month year createdat "},
    {LABEL, true, " type kind category index key unnamed0 "},
    {SOURCE, false, " source src from origin sender caller payer follower node1 "},
    {TARGET, false,
     " target tgt dst dest destination to receiver recipient callee payee followee node2 "},
    {WEIGHT, true, " weight weights rating ratings bookrating "},
    {COUNT, true,
     " count amount value score stars overall quantity qty strength frequency bytes w "},
    {SOURCE, false, " user customer reviewer "},
    {TARGET, false, " item movie product book isbn asin business stock sku "},
    {ID, true, " id no code "},
    {NODE, true, " node nodes vertex name label seed seeds "},
    {UNKNOWN}};

/* Spells "dstIP" and "Dst-IP" as " dst ip ". Each byte beyond ASCII is taken for a letter. */
static void spell_words(const char *text, char words[LONGEST_TEXT]) {
  char *end = words;
  *end++ = ' ';
  for (const unsigned char *c = (const unsigned char *)text; *c && end < words + LONGEST_TEXT - 6;
       c++) {
    if (isalnum(*c) || *c > 127)
      *end++ = (char)tolower(*c);
    if (end[-1] != ' ' && (!(isalnum(c[1]) || c[1] > 127) || (islower(*c) && isupper(c[1]))))
      *end++ = ' ';
  }
  if (end[-1] != ' ') /* A long text was cut within a word. */
    *end++ = ' ';
  *end = '\0';
}

/* The line of `titles` that has this word. A node's may have an ending, as in "userid". */
static int find_word(const char *word, bool last) {
  static const char *const endings[] = {"", "id", "ip", "node", "nodeid"};
  char key[LONGEST_TEXT + 2];
  for (int i = 0; i < COUNT_OF(endings); i++) {
    const int stem = (int)strlen(word) - (int)strlen(endings[i]);
    snprintf(key, sizeof key, " %.*s ", stem, word);
    for (int line = 0; stem > 0 && !strcmp(word + stem, endings[i]) && titles[line].words; line++)
      if ((!titles[line].last || (last && !i)) && strstr(titles[line].words, key))
        return line;
  }
  return COUNT_OF(titles) - 1;
}

/* The numbers that pandas and R put in place of titles, such as 2 and V3, are no titles. */
struct title read_title(const char *text) {
  char words[LONGEST_TEXT], joined[LONGEST_TEXT] = "", *rest = words + 1;
  int best = COUNT_OF(titles) - 1;
  if (!*text || !fnmatch("?([VX])[0-9]?([0-9])", text, FNM_EXTMATCH))
    return (struct title){UNTITLED};
  spell_words(text, words);
  for (char *end = joined; *rest;) {
    const char *word = strsep(&rest, " ");
    best = (int)smaller(best, find_word(word, !*rest));
    end = stpcpy(end, word);
  }
  const enum role whole = titles[find_word(joined, true)].role;
  return (struct title){whole != UNKNOWN ? whole : titles[best].role, whole != UNKNOWN};
}

/* Counts the known titles. A name such as user_a is none if there is a user_b below it. */
int count_titles(const struct row *row, const struct row *below) {
  int known = 0;
  for (int i = 0; i < row->count; i++) {
    const struct title title = read_title(row->field[i]);
    known += title.role < UNKNOWN && row->field[i][1] &&
             (title.exact || read_title(field_at(below, i)).role != title.role);
  }
  return known;
}

/* A denial such as "not directed" makes both claims, and so leaves the direction in doubt. KONECT's
 * files begin with a line such as "% sym unweighted". */
unsigned read_claims(const char *comment) {
  static const struct {
    const char *pattern;
    unsigned claims;
  } phrases[] = {
      {"* @(undirected|nondirected|symmetric) *", UNDIRECTED},
      {"* directed *", DIRECTED},
      {"* @(not|non) ?(a |an )@(directed|undirected|symmetric) *", DIRECTED | UNDIRECTED},
      {"* @(directed|undirected|symmetric) @(false *|no |0 )", DIRECTED | UNDIRECTED},
      {"* weighted *", WEIGHTED},
      {"* @(unweighted *|not weighted *|weighted false *)", UNWEIGHTED},
      {" sym *", FIXED | UNDIRECTED},
      {" asym *", FIXED | DIRECTED},
      {" bip *", FIXED | BIPARTITE}};
  char words[LONGEST_TEXT];
  unsigned claims = 0;
  spell_words(comment, words);
  for (int i = 0; i < COUNT_OF(phrases); i++)
    claims |= fnmatch(phrases[i].pattern, words, FNM_EXTMATCH) ? 0 : phrases[i].claims;
  return claims;
}
