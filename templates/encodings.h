/* The ways to store values. */
#define PLAIN 1
#define AS_FLOAT 2   /* each is exactly a float */
#define AS_BYTE 3    /* each is an integer in -128..127 */
#define FROM_TABLE 4 /* a byte chooses one of the values in TABLE */
#define CONSTANT 5   /* all are TABLE[0] */
#define BY_COLUMN 6  /* those of column j are TABLE[j] */
#define BY_ROW 7     /* those of row i are TABLE[i] */
#define INDIRECT 8   /* a slot holds a position in TABLE, or -1 for zero */
