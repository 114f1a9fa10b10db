/* spmv-jit rank, on graphs as people have them. */
#include "tests/support/reports.h"

START_TEST(a_batch_writes_a_column_for_each_query) {
  run_for_report(0, "rank gen:rmat:6 --from 1 --from 9 --top 3 --output s.mtx");
  ck_assert(reported_number("top") == 6 && strcmp(reported_text("top.3.from"), "9") == 0);
  assert_contains(shell(0, "head -n 2 s.mtx"), "\n64 2\n");
}
END_TEST

START_TEST(times_are_no_weights_and_an_array_is_in_order_of_name) {
  save_text("g", "# src dst time\n10 9 1082040961\n9 2 1082155839\n");
  run_for_report(0, "rank g --from 10 --restart 1 --output s.mtx");
  ck_assert(reported_number("weighted") == 0);
  assert_contains(shell(0, "cat s.mtx"), "3 1\n0\n0\n1\n");
  run_for_report(0, "rank g --from 2 --undirected");
  ck_assert(reported_number("top.2.score") > 0);
}
END_TEST

START_TEST(bad_graphs_are_refused_by_name) {
  static const char *const cases[][2] = {
      {"a,b,1\nb,c,-2\n", "g:2: the weight -2 is not a finite number of at least 0"},
      {"a,b,1\nb,c,lots\n", "g:2: \"lots\" is not a number"},
      {"from,to,weight\na,b,1e999\n", "g:2: the weight 1e999 is not a finite"},
      {"# weighted\nb,c,1e308\nb,a,1e308\n", "g:3: the weights add up to more"},
      {"1 2\n1 3 5\n", "g:1: this row has 2 fields, but others have 3"},
      {"a,b\nc\n", "g:2: a node is missing"},
      {"a,b\n\"c,d\ne,f\n", "g:2: a quotation that opens here is never closed"},
      {"1,10,NA\n1,11,5\n", "g:1: \"NA\" is not a number"},
      {"Paris\tRome\nNew York\t\n", "g:2: a node is missing"},
      {"u\t\"Heroes\t3\nv\t12\" mix\t5\n", "g:1: a quotation that opens here is not closed"},
      {"# nothing\n", "holds no edges"},
      {"", "is empty"},
      {"a,b\n", "g has no node \"zed\""}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    save_text("g", cases[i][0]);
    assert_contains(shell(1, "spmv-jit rank g --from zed --output out.csv"), cases[i][1]);
  }
  shell(2, "test ! -e out.csv && spmv-jit rank");
}
END_TEST

/* The edges are a-b 9, a-c 1, b-c 2, c-a 1 and c-d 5. These are NetworkX's scores for a and d. */
enum graph_kind { WEIGHTED, UNWEIGHTED, BOTH_WAYS, BOTH_WAYS_UNWEIGHTED };
static const double scores[][2] = {
    {0.1496, 0.3233}, {0.2340, 0.2340}, {0.2869, 0.1622}, {0.2887, 0.1202}};

/* In `row`, $S, $T, $W and $N stand for the source, the target, the weight and the row's number.
 * Without the flags, the file must get the `refusal` if there is one. */
static const struct {
  const char *head, *row, *flags;
  enum graph_kind kind;
  const char *columns, *refusal;
} layouts[] = {
    {"", "$S $T {'weight': $W}", "", WEIGHTED, "1,2,3"},
    {"", "$S $T {'k': {'weight': 1}, 'n': \"'weight': }\", 'weight': np.int64($W)}", "", WEIGHTED,
     "1,2,3"},
    {"", "$S,$T,{'weight': $W, 'kind': 'x'}", "", WEIGHTED, "1,2,3"},
    {"", "$S $T {}", "", UNWEIGHTED, "1,2"},
    {"Source,Target,Type,Id,Weight\n", "$S,$T,Undirected,$N,$W", "", BOTH_WAYS,
     "Source,Target,Weight"},
    {"Source,Target,Type\n", "$S,$T,Undirected", "--directed", UNWEIGHTED, "Source,Target"},
    {"Source,Target,Type\n", "$S,$T,Directed", "--undirected", BOTH_WAYS_UNWEIGHTED,
     "Source,Target"},
    {"source,,target\n", "$S,,$T", "", UNWEIGHTED, "source,target"},
    {"note,source,target\n", "\"a\nb\",$S,$T", "", UNWEIGHTED, "source,target"},
    {"source,target,type\n", "$S,$T,friend", "", UNWEIGHTED, "source,target"},
    {"% sym unweighted\n% 5 4 4\n", "$S $T", "", BOTH_WAYS_UNWEIGHTED, "1,2"},
    {"% sym positive\n", "$S $T $W", "--directed", WEIGHTED, "1,2,3"},
    {"% asym posweighted\n", "$S $T\t$W\t200$N", "", WEIGHTED, "1,2,3"},
    {"", "$S\t$T\t$W\t88125094$N", "", WEIGHTED, "1,2,3"},
    {"", "$S,$T,$W,128924191$N.72836", "", WEIGHTED, "1,2,3"},
    {"who,whom,when\n", "$S,$T,2024-01-0$N", "", UNWEIGHTED, "who,whom"},
    {"from,to,amount\n", "$S,$T,$W00000000", "", WEIGHTED, "from,to,amount"},
    {"from,to,count,weight\n", "$S,$T,$N,$W", "", WEIGHTED, "from,to,weight"},
    {"from,to,edge_id\n", "$S,$T,$N", "", UNWEIGHTED, "from,to"},
    {"\"\",\"V1\",\"V2\"\n", "\"$N\",\"$S\",\"$T\"", "", UNWEIGHTED, "V1,V2"},
    {",0,1,2\n", "$N,$S,$T,$W", "", WEIGHTED, "2,3,4"},
    {"", "$S|$T", "", UNWEIGHTED, "1,2"},
    {"", "$S | $T | $W", "", WEIGHTED, "1,2,3"},
    {"", "$S,$T,,\n,,,", "", UNWEIGHTED, "1,2"},
    {"", "$S $T # a remark", "", UNWEIGHTED, "1,2"},
    {"Exported 2024-01-01,,\nsource,target,weight\n", "$S,$T,$W", "", WEIGHTED,
     "source,target,weight"},
    {"Links, as of May\nPage 1\n\nVon;Nach;Betrag\n", "$S;$T;$W,000", "--fields 1,2,3", WEIGHTED,
     "Von,Nach,Betrag"},
    {"Links,\ngene1,gene2\n", "$S,$T", "--header yes", UNWEIGHTED, "gene1,gene2"},
    {"p q x score2\n", "$S $T 0 $W", "--fields p,q,score2", WEIGHTED, "p,q,score2"},
    {"", "$W,$T,$S", "--fields 3,2,1", WEIGHTED, "3,2,1"},
    {"", "$S\tpp\t$T", "--fields 1,3", UNWEIGHTED, "1,3"},

    /* What comments say. */
    {"# Undirected graph: g.txt\n# Nodes: 4 Edges: 5\n# FromNodeId\tToNodeId\n", "$S\t$T", "",
     BOTH_WAYS_UNWEIGHTED, "FromNodeId,ToNodeId"},
    {"# Directed graph (each unordered pair of nodes is saved once): g\n", "$S\t$T", "", UNWEIGHTED,
     "1,2"},
    {"# Directed graph, no self loops\n", "$S $T", "", UNWEIGHTED, "1,2"},
    {"// An undirected, weighted network\n", "$S $T $W", "", BOTH_WAYS, "1,2,3"},
    {"Undirected links\n\nsource,target\n", "$S,$T", "", BOTH_WAYS_UNWEIGHTED, "source,target"},
    {"% undirected\n", "$S $T", "--directed", UNWEIGHTED, "1,2"},
    {"# directed: false\n", "$S $T", "--undirected", BOTH_WAYS_UNWEIGHTED, "1,2",
     "give --directed or --undirected"},
    {"# not undirected\n", "$S $T", "--directed", UNWEIGHTED, "1,2", "give --directed"},
    {"# unweighted\n", "$S $T $N", "", UNWEIGHTED, "1,2"},
    {"# weighted\n", "$S $T $W00000000", "", WEIGHTED, "1,2,3"},
    {"# src dst time\n", "$S $T $N", "", UNWEIGHTED, "src,dst"},
    {"#src dst time\n# -----\n", "$S $T $N", "", UNWEIGHTED, "src,dst"},
    {"% Columns: to, from, weight (kg)\n% data from 2010 to 2020\n", "$T $S $W", "", WEIGHTED,
     "from,to,weight"},
    {"# source -> target\n", "$S $T $W", "", WEIGHTED, "source,target,3"},
    {"# User rating data\n", "$S $T $W", "", WEIGHTED, "1,2,3"},
    {"# u v time\n", "$S $T $N", "--unweighted", UNWEIGHTED, "1,2", "weights or times"},
    {"# src dst hops\n", "$S $T $W", "--fields src,dst,hops", WEIGHTED, "src,dst,hops",
     "column 3 may hold the weights"},

    /* Titles count by their words. */
    {"dst_ip,src_ip,bytes\n", "$T,$S,$W", "", WEIGHTED, "src_ip,dst_ip,bytes"},
    {"toAccount,fromAccount,edgeWeight\n", "$T,$S,$W", "", WEIGHTED,
     "fromAccount,toAccount,edgeWeight"},
    {"Target User,Source User\n", "$T,$S", "", UNWEIGHTED, "Source User,Target User"},
    {"receiver,sender\n", "$T,$S", "", UNWEIGHTED, "sender,receiver"},
    {"source,target,edge_type\n", "$S,$T,$N", "", UNWEIGHTED, "source,target"},
    {"from,to,day\n", "$S,$T,$N", "", UNWEIGHTED, "from,to"},
    {"from,to,rating_date\n", "$S,$T,2024010$N", "", UNWEIGHTED, "from,to"},
    {"from,to,amount\n", "$S,$T,\xe2\x82\xac$W", "", WEIGHTED, "from,to,amount"},
    {"from,to,amount\n", "$S,$T,\"$W,000.00\"", "", WEIGHTED, "from,to,amount"},
    {"\"V1\" \"V2\" \"V3\"\n", "\"$N\" \"$S\" \"$T\" $W", "", WEIGHTED, "V1,V2,V3"},
    {"V1,V2\n", "$S,$T", "", UNWEIGHTED, "V1,V2"},
    {"0,1,2\n", "$S,$T,$W", "", WEIGHTED, "1,2,3"},
    {"Edge list\nsource target weight\n", "$S $T $W", "", WEIGHTED, "source,target,weight"},
    {"source,target\n", "$S,$T\n\xef\xbb\xbfsource,target", "", UNWEIGHTED, "source,target"},

    /* What is in doubt is refused, and a flag settles it. */
    {"from,to,paid\n", "$S,$T,$$W", "--fields from,to,paid", WEIGHTED, "from,to,paid",
     "g:1: column 3 may hold the weights"},
    {"from,to,travel_time\n", "$S,$T,$W", "--fields 1,2,3", WEIGHTED, "from,to,travel_time",
     "the weights"},
    {"from,to,load\n", "$S,$T,$N kg", "--unweighted", UNWEIGHTED, "from,to", "the weights"},
    {"from,to,count,amount\n", "$S,$T,$N,$W", "--fields 1,2,4", WEIGHTED, "from,to,amount",
     "--fields"},
    {"from,to,sent\n", "$S,$T,170000000$N", "--unweighted", UNWEIGHTED, "from,to", "--fields"},
    {"call,client,server\n", "c$N,$S,$T", "--fields client,server", UNWEIGHTED, "client,server",
     "column 3 may hold weights or nodes"},
    {"book,similar,weight\n", "$S,$T,$W", "--fields 1,2", UNWEIGHTED, "book,similar", "which way"},
    {"", "$S,$T,friend", "--fields 1,2", UNWEIGHTED, "1,2", "g:1: column 3 may hold"},
    {"", "$S $T $W $N", "--fields 1,2,3", WEIGHTED, "1,2,3", "g:1: column 4 may hold"},
    {"", "$S $T $W00000000", "--fields 1,2,3", WEIGHTED, "1,2,3", "weights or times"},
    {"", "$S $T 108204096$N", "--unweighted", UNWEIGHTED, "1,2", "weights or times"},
    {"", "$S $T 19$N0", "--fields 1,2", UNWEIGHTED, "1,2", "weights or times"},
    {"", "$S $T 2024010$N", "--unweighted", UNWEIGHTED, "1,2", "weights or times"},
    {"", "$S\t$T\t$W,000", "--decimal point", WEIGHTED, "1,2,3", "g:1: 9,000 is ambiguous"},
    {"", "$S;$T;$W.000", "--decimal comma", WEIGHTED, "1,2,3", "give --decimal"}};

static double reported_score(const char *node) {
  for (int i = 0; i < reported_number("top"); i++)
    if (strcmp(reported_text(text("top.%d.node", i)), node) == 0)
      return reported_number(text("top.%d.score", i));
  return -1;
}

START_TEST(every_layout_of_a_graph_gives_its_scores) {
  static const char *const edges[][4] = {{"a", "b", "9", "1"},
                                         {"a", "c", "1", "2"},
                                         {"b", "c", "2", "3"},
                                         {"c", "a", "1", "4"},
                                         {"c", "d", "5", "5"}};
  const enum graph_kind kind = layouts[_i].kind;
  FILE *file = fopen("g", "we");
  ck_assert_ptr_nonnull(file);
  fputs(layouts[_i].head, file);
  for (int e = 0; e < COUNT_OF(edges); e++) {
    for (const char *c = layouts[_i].row; *c; c++)
      if (*c == '$' && c[1] != '$')
        fputs(edges[e][strcspn("STWN", (char[]){*++c, 0})], file);
      else
        fputc(*c, file);
    fputc('\n', file);
  }
  fclose(file);
  if (layouts[_i].refusal)
    assert_contains(shell(1, "spmv-jit rank g --jit off"), layouts[_i].refusal);
  ck_assert_str_eq(shell(0, "spmv-jit rank g --jit off %s > report", layouts[_i].flags), "");
  run_for_report(0, text("rank g --jit off %s", layouts[_i].flags));
  ck_assert_str_eq(reported_text("columns"), layouts[_i].columns);
  ck_assert(reported_number("nodes") == 4 && reported_number("directed") == (kind < BOTH_WAYS) &&
            reported_number("weighted") == (kind == WEIGHTED || kind == BOTH_WAYS));
  ck_assert_double_eq_tol(reported_score("a"), scores[kind][0], 1e-4);
  ck_assert_double_eq_tol(reported_score("d"), scores[kind][1], 1e-4);
}
END_TEST

START_TEST(a_table_in_doubt_is_refused_with_the_cause) {
  static const char *const cases[][2] = {
      {"p q x y\na b 0 9\n", "g:1: column 3 may hold weights or nodes; the first row was split as "
                             "[p] [q] [x] [y]; choose the columns with --fields"},
      {"0 1 0 0 1\n1 0 1 0 0\n", "g:1: column 4 may hold the weights"},
      {"id,follower_id,followee_id,n\n101,1,2,7\n", "g:1: column 4 may hold the weights"},
      {"id,a_id,b_id\n101,1,2\n", "g:1: column 3 may hold weights or nodes"},
      {"a\tpp\tb\nb\tpp\tc\n", "g:1: column 3 may hold weights or nodes"},
      {"0,a,b\n1,b,c\n", "g:1: column 3 may hold weights or nodes"},
      {"0,5,6\n1,5,7\n2,6,7\n3,7,5\n", "g:1: column 1 may only number the rows"},
      {"1 2 3 4\n2 3 4\n", "g:1: column 4 may hold"},
      {"Paris Rome\nNew York Boston\n", "g:1: column 3 may hold"},
      {"source,target\na,b\nLee, J,b\n", "g:3: this row has 3 fields"},
      {"a,b\nc;d\n", "g:2: a node is missing, or the separator is not \",\""},
      {"a,b\n#N/A,c\n", "g:2: #N/A is a spreadsheet's error"},
      {"(0, 0) (0, 1)\n", "g:1: column 3 may hold"},
      {"New York Boston {}\n", "g:1: column 3 may hold"},
      {"source,target\na,b,9\na,c,1\n", "g:2: this row has 3 fields, but others have 2"},
      {"source,target\n1,2,9\n2,3,1\n", "g:2: this row has 3 fields, but others have 2"},
      {"source,target\na,b\ntarget,source\nc,b\n", "g:1: this header names a node too"},
      {";A;B\nA;0;4\nB;1;0\n", "g:1: column 3 may hold"},
      {",0,1,2\n0,0,4,1\n1,1,0,0\n2,0,1,0\n", "g:2: this may be an adjacency matrix"},
      {"% no banner\n2 2 1\n1 2 9\n", "g:2: this row may count nodes and edges"},
      {"userId,title,rating\n1,Sky,n/a\n1,Sea,1\n", "g:2: \"n/a\" is not a number"},
      {"a,b,n/a\nb,c,1\n", "g:1: \"n/a\" is not a number"},
      {"a,b,lots\nb,a,1\n", "g:1: column 3 may hold"},
      {"a,b,$5\nb,c,\xc2\xa3"
       "5\n",
       "g:2: \"\xc2\xa3"
       "5\" is in another currency"},
      {"a b {'weight': 'high'}\n", "g:1: \"'high'\" is not a number"},
      {"a\tb\t300\na\tc\t1,200\n", "g:2: 1,200 is ambiguous"},
      {"a;b;1.25\na;c;4,5\n", "g:2: 4,5 does not have the table's decimal mark"},
      {"Source,Target,Type\na,b,Directed\nb,c,Up\n", "g:3: the type \"Up\" is neither"},
      {"\033c a\nb c d\n", "split as [?c] [a]"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    save_text("g", cases[i][0]);
    assert_contains(shell(1, "spmv-jit rank g --jit off"), cases[i][1]);
  }
}
END_TEST

START_TEST(a_row_in_doubt_is_warned_of_or_refused) {
  static const struct {
    const char *table, *message, *flags;
    int status, edges;
  } cases[] = {
      {"gene1,gene2\na,b\nb,c\n", "warning: g:1: no other edge meets this one", "--header yes", 0,
       2},
      {"p,q\na,b\np,q\nb,c\n", "warning: g:1: no other edge meets this one", "--header yes", 0, 2},
      {"0,1,2\n15,16,9\n15,17,1\n", "g:1: this row was read as numbering", "--header no", 0, 3},
      {"0,1\n0,2\n2,1\n", "warning: g:1: this row was read as data", "--header yes", 0, 2},
      {"0 1\n2 3\n4 5\n", "warning: g:1: this row was read as data", "", 0, 3},
      {"4 5\n1 2\n1 3\n2 3\n3 1\n3 4\n", "g:1: this row may count nodes", "--header yes", 1, 5},
      {"3 2\n1 2\n2 3\n", "g:1: this row may count nodes", "--header no", 1, 3},
      {"3 2\n1 2 7\n2 3 1\n", "g:1: this row has 2 fields", "--header yes", 1, 2},
      {"a b\n#c d\nb a\n", "warning: g:2: this line was taken for a row", "", 0, 3},
      {"a,b\n# of c,d\nb,a\n", "warning: g:2: this line was taken for a comment", "", 0, 2},
      {"1 2\n#2 3\n2 1\n", "", "", 0, 2},
      {"user_a,item_b\nuser_c,item_b\n", "", "", 0, 2}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    save_text("g", cases[i].table);
    assert_contains(shell(cases[i].status, "spmv-jit rank g --jit off > report"), cases[i].message);
    run_for_report(0, text("rank g --jit off %s", cases[i].flags));
    ck_assert_msg(reported_number("edges") == cases[i].edges, "%s", cases[i].table);
  }
}
END_TEST

START_TEST(the_numbers_that_pandas_writes_as_titles_are_no_edge) {
  save_text("g", "0,1,2\n15,16,9\n15,17,1\n16,17,1\n");
  run_for_report(0, "rank g --jit off");
  ck_assert(reported_number("nodes") == 3 && reported_number("weighted") == 1);
}
END_TEST

START_TEST(each_row_from_gephi_has_its_own_direction) {
  save_text("g", "Source,Target,Type\na,b,Undirected\nb,c,Directed\nc,c,Undirected\n");
  run_for_report(0, "rank g --jit off");
  ck_assert(reported_number("edges") == 4 && reported_number("directed") == 1);
}
END_TEST

START_TEST(the_sides_of_a_bipartite_graph_are_named_apart) {
  save_text("g", "% bip unweighted\n1 1\n1 2\n2 1\n3 2\n3 3\n");
  run_for_report(0, "rank g --jit off");
  ck_assert(reported_number("nodes") == 6 && reported_number("edges") == 5 &&
            reported_number("directed") == 0);
  shell(0, "spmv-jit rank g --jit off --output - > scores && test -s scores && "
           "tail -n +2 g | spmv-jit rank --ratings - --jit off --output - | cmp - scores");
}
END_TEST

START_TEST(a_matrix_is_directed_unless_it_is_symmetric) {
  save_text("g", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 2 3\n2 1 4\n");
  run_for_report(0, "rank g --jit off");
  ck_assert(reported_number("directed") == 1);
  ck_assert_str_eq(reported_text("columns"), "row,column,value");
  run_for_report(0, "rank g --jit off --unweighted");
  ck_assert(reported_number("directed") == 0);
  assert_contains(shell(2, "spmv-jit rank g --undirected"), "says its own symmetry");
  assert_contains(shell(2, "spmv-jit rank g --fields 1,2"), "this is a matrix");
}
END_TEST

START_TEST(wrong_fields_are_refused) {
  static const char *const wrong[] = {"--fields 1", "--fields 1,,2", "--fields 1,2,",
                                      "--fields 1,2,3,4", "--directed --undirected"};
  save_text("g", "from,to\na,b\n");
  for (int i = 0; i < COUNT_OF(wrong); i++)
    assert_contains(shell(2, "spmv-jit rank g %s", wrong[i]), "spmv-jit: --");
  assert_contains(shell(1, "spmv-jit rank g --fields from,too"),
                  "no column has the title \"too\"; the first row was split as [from] [to]");
  assert_contains(shell(1, "spmv-jit rank g --fields 1,2,3"), "there is no column 3");
  assert_contains(shell(1, "spmv-jit rank g --fields from,1"), "column 1 is chosen twice");
}
END_TEST

START_TEST(a_format_that_is_not_read_is_named) {
  static const char *const cases[][2] = {
      {"printf '\\0\\022{P\\0\\0\\0\\2' > f", "PETSc's binary"},
      {"printf '\\0\\0\\0\\0\\0\\022{N\\0' > f", "PETSc's binary"},
      {"printf 'Title\\n 3 1 1 1\\nRUA             2 2 3 0\\n(40I2)\\n' | gzip > f",
       "Rutherford-Boeing"},
      {"printf 'MATLAB 5.0 MAT-file\\0\\1IM' > f", "MATLAB's .mat"},
      {"touch data.npy indptr.npy && zip -q f.zip *.npy && mv f.zip f", "NumPy's .npz"},
      {"printf '%% a comment\\n*Vertices 2\\n' > f", "Pajek"},
      {"echo '<?xml version=\"1.0\"?><graphml>' > f", "GraphML"}};
  for (int i = 0; i < COUNT_OF(cases); i++) {
    shell(0, "%s", cases[i][0]);
    const char *expected = text("f is in %s", cases[i][1]);
    assert_contains(shell(1, "spmv-jit rank f"), expected);
    assert_contains(shell(1, "spmv-jit run - < f"), "; convert it ");
    ck_assert(!spmv_matrix_read("f"));
    assert_contains(spmv_last_error(), expected);
  }
}
END_TEST

START_TEST(a_long_number_is_still_a_weight) {
  save_text("g", text("a b 3.%070d\na c 1\n", 0));
  run_for_report(0, "rank g --from a");
  ck_assert_double_eq_tol(reported_number("top.1.score") / reported_number("top.2.score"), 3, 1e-9);
  save_text("g", text("# weighted\na b 1%0400d\n", 0));
  assert_contains(shell(1, "spmv-jit rank g"), "g:2: the weight 1000");
}
END_TEST

START_TEST(an_archive_in_a_named_pipe_is_refused) {
  assert_contains(shell(1, "echo a b > g && tar c g | spmv-jit rank /dev/stdin"), "read twice");
}
END_TEST

const char *add_tests(TCase *tests) {
  tcase_add_checked_fixture(tests, start_afresh, NULL);
  tcase_add_test(tests, a_batch_writes_a_column_for_each_query);
  tcase_add_test(tests, times_are_no_weights_and_an_array_is_in_order_of_name);
  tcase_add_test(tests, bad_graphs_are_refused_by_name);
  tcase_add_loop_test(tests, every_layout_of_a_graph_gives_its_scores, 0, COUNT_OF(layouts));
  tcase_add_test(tests, a_table_in_doubt_is_refused_with_the_cause);
  tcase_add_test(tests, a_row_in_doubt_is_warned_of_or_refused);
  tcase_add_test(tests, the_numbers_that_pandas_writes_as_titles_are_no_edge);
  tcase_add_test(tests, each_row_from_gephi_has_its_own_direction);
  tcase_add_test(tests, the_sides_of_a_bipartite_graph_are_named_apart);
  tcase_add_test(tests, a_matrix_is_directed_unless_it_is_symmetric);
  tcase_add_test(tests, wrong_fields_are_refused);
  tcase_add_test(tests, a_format_that_is_not_read_is_named);
  tcase_add_test(tests, a_long_number_is_still_a_weight);
  tcase_add_test(tests, an_archive_in_a_named_pipe_is_refused);
  return NULL;
}
