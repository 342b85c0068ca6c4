#include <gmock/gmock.h>

#include "core/base/errors.hpp"
#include "tests/support/reading.hpp"

namespace memstrata::sparse {
namespace {

using testing::coordinates_from;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using testing::matrix_from;
using ::testing::ThrowsMessage;

const std::string banner = "%%MatrixMarket matrix coordinate ";
const std::string general = banner + "real general\n";

TEST(MatrixMarket, KeepsEmptyRowsStoredZerosAndRepeats) {
  const auto matrix = matrix_from(general + "4 8 4\n3 8 0\n1 2 1\n3 1 1\n3 1 2\n");
  EXPECT_THAT(matrix.row_offsets, ElementsAre(0, 1, 1, 4, 4));
  EXPECT_THAT(matrix.column_indices, ElementsAre(1, 0, 0, 7));
  EXPECT_EQ(matrix.totals.touched_columns, 3);
  EXPECT_EQ(matrix.empty_rows, 2);
  EXPECT_EQ(matrix.longest_row, 3);
  EXPECT_EQ(matrix.mean_distance, (1 + 4 + 4 + 3) / 4.0);
  EXPECT_EQ(matrix.max_distance, 4);
}

TEST(MatrixMarket, ExpandsEverySymmetryFromEitherTriangle) {
  for (const char* rest :
       {"pattern symmetric\n3 3 2\n2 2\n3 1\n", "integer skew-symmetric\n3 3 2\n2 2 0\n1 3 -4\n",
        "complex hermitian\n3 3 2\n3 1 1 -1\n2 2 1 0\n"}) {
    const auto matrix = matrix_from(banner + rest);
    EXPECT_THAT(matrix.row_offsets, ElementsAre(0, 1, 2, 3));
    EXPECT_THAT(matrix.column_indices, ElementsAre(2, 1, 0));
  }
}

TEST(MatrixMarket, SpellingDoesNotMatter) {
  const std::string clean = matrix_from(general + "2 10 2\n1 10 1.5\n2 1 2\n").digest;
  for (const std::string& text :
       {banner + "real general\r\n2 10 2\r\n1 10 1.5\r\n2 1 2\r\n",
        banner + "real general\r2 10 2\r1 10 1.5\r2 1 2",
        "\xef\xbb\xbf" + general + "2 10 2\n2 1 2\n1 10 1.5\n\n\n",
        "\n% first\n" + general + "%\n\n 2\t10  2 \n% between\n1 10 1.5 % after\n\n2 1 2\n% last",
        std::string("%%MATRIXMARKET  Matrix\tCOORDINATE Real General \n2 10 2\n1 10 1.5\n2 1 2\n"),
        general + "2.0 1e1 +2\n+1 010 .15D+01\n2. 1.0E0 -1e999\n",
        general + "2 10 2\n1 10 0.1234567-100\n2 1 1.0Q+00\n",
        general + "2 10 2\n1 10 NaN\n2 1 -Inf\n"}) {
    EXPECT_EQ(matrix_from(text).digest, clean) << text;
  }
  EXPECT_NE(matrix_from(general + "2 10 2\n1 1 1.5\n2 10 2\n").digest, clean);
  EXPECT_NE(matrix_from(general + "2 11 2\n1 10 1.5\n2 1 2\n").digest, clean);
}

TEST(MatrixMarket, ALastLineNeedsAnEndOnlyIfItsIndexCouldHaveLostADigit) {
  const std::string start = banner + "pattern general\n30 30 1\n";
  EXPECT_THAT(
      [&start] { matrix_from(start + "30 3"); },
      ThrowsMessage<UsageError>(HasSubstr("line 3: the file stops at the column index '3'")));
  EXPECT_THAT(matrix_from(start + "30 3\n").column_indices, ElementsAre(2));
  EXPECT_THAT(matrix_from(start + "30 3 % whole").column_indices, ElementsAre(2));
  EXPECT_THAT(matrix_from(start + "30 4").column_indices, ElementsAre(3));
  EXPECT_THAT(matrix_from(general + "30 30 1\n30 3 1").column_indices, ElementsAre(2));
}

TEST(MatrixMarket, RefusalsNameTheFileTheLineAndTheCause) {
  const std::vector<std::pair<std::string, std::string>> refusals = {
      {"", "the file is empty"},
      {"\xff\xfe%", "the file is UTF-16"},
      {general + std::string(1, '\0'), "line 2: a zero byte"},
      {"2 2 1\n1 1 1\n", "line 1: expected the banner"},
      {"%%MatrixMarket matrix array real general\n1 1\n1\n", "line 1: a dense array file"},
      {banner + "real\n", "line 1: the banner's form"},
      {banner + "quaternion general\n", "line 1: the field 'quaternion'"},
      {banner + "real lopsided\n", "line 1: the symmetry 'lopsided'"},
      {general + "% only\n", "line 2: the file ends before the line of sizes"},
      {general + "2 2\n", "line 2: expected the numbers of rows, columns and entries"},
      {general + "2 -2 1\n", "line 2: the number of columns, '-2', is not"},
      {general + "2 2 0\n", "line 2: a matrix with no entries"},
      {banner + "real symmetric\n2 3 1\n1 1 1\n",
       "line 2: a matrix with a symmetry must be square"},
      {general + "2 2 1e15\n1 1 1\n", "line 2: the header promises 1000000000000000 entries"},
      {general + "1e15 2 1\n1 1 1\n",
       "line 2: a matrix of 1000000000000000 by 2 with 1 entries needs"},
      {general + "2 2 2\n1 1 1\n", "line 3: the file ends after 1 of the 2 entries"},
      {general + "2 2 2\n1 1 1\n2 2", "line 4: an entry of a real matrix has 3 numbers"},
      {general + "2 2 1\n1 1 1\n2 2 1\n", "line 4: more entries than the 1"},
      {general + "2 2 1\r\r0 1 1\n", "line 4: the row index '0' is out of range"},
      {general + "2 2 1\r\n1 3 1\n", "line 3: the column index '3' is out of range"},
      {general + "2 2 1\n1 4294967297 1\n",
       "line 3: the column index '4294967297' is out of range"},
      {general + "2 2 1\n1.5 1 1\n", "line 3: the row index '1.5' is not a whole number"},
      {general + "2 2 1\n1 1 1-100\n", "line 3: the value '1-100' is not a number"},
      {general + "2 2 1\n1 1 1e\n", "line 3: the value '1e' is not a number"},
      {banner + "pattern symmetric\n2 2 2\n2 1\n1 2\n", "line 4: from here on both triangles"},
      {general + std::string(2 * mib, '%'), "line 2: the line is longer than 1 MiB"}};
  for (const auto& row : refusals) {
    EXPECT_THAT([&row] { matrix_from(row.first); },
                ThrowsMessage<UsageError>(HasSubstr("input: " + row.second)));
  }
}

const std::string array_banner = "%%MatrixMarket matrix array real general\n";

TEST(Coordinates, EverySpellingGivesTheSamePoints) {
  const Coordinates clean = coordinates_from(array_banner + "4 2\n0\n1\n2\n3\n10\n11\n12\n13\n");
  EXPECT_THAT(clean.along(1), ::testing::ElementsAre(10, 11, 12, 13));
  for (const std::string& text :
       {array_banner + "2 4\n0\n10\n1\n11\n2\n12\n3\n13",
        std::string("\xEF\xBB\xBF%%matrixmarket MATRIX Array integer General\r\n% x, y\r\n\r\n"
                    " 4\t2\r\n-0\r\n1.\r\n+2\r\n3D0\r\n\r\n1e1\r\n11 % eleven\r\n12\r\n13\r\n")}) {
    EXPECT_EQ(coordinates_from(text).values, clean.values);
    EXPECT_EQ(coordinates_from(text).digest, clean.digest);
  }
  EXPECT_NE(coordinates_from(array_banner + "4 2\n0\n1\n2\n3\n10\n11\n13\n12\n").digest,
            clean.digest);
}

TEST(Coordinates, AFileThatWasCutInsideItsLastValueIsRefused) {
  const auto is_cut =
      ::testing::ThrowsMessage<UsageError>(::testing::HasSubstr("is it truncated?"));
  const std::string points = array_banner + "3 1\n1.500000e+00\n-2.500000e+01\n";
  const std::string entries =
      "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 1 1.500000\n2 2 -25.000000\n3 3 ";
  for (const std::string last : {"3.125000e+0", "3.125000", "3.1", "3"}) {
    EXPECT_THAT([&] { coordinates_from(points + last); }, is_cut) << last;
    EXPECT_EQ(coordinates_from(points + last + "\n").values.size(), 3) << last;
  }
  EXPECT_THAT([&] { testing::matrix_from(entries + "312.50"); }, is_cut);
  EXPECT_EQ(testing::matrix_from(entries + "312.500000").totals.rows, 3);
  EXPECT_EQ(coordinates_from(points + "3.125000e+02").values.back(), 312.5);
  // Nothing can be told from values that were typed, or that vary in length.
  EXPECT_EQ(coordinates_from(array_banner + "3 1\n0.5\n1.5\n2").values.back(), 2);
  EXPECT_EQ(coordinates_from(array_banner + "3 1\n0.3333333\n0.25\n2").values.back(), 2);
}

TEST(Coordinates, ABadFileIsRefusedWithItsCause) {
  for (const auto& [text, cause] : std::vector<std::pair<std::string, std::string>>{
           {"1 2 3\n" + array_banner, "expected the banner"},
           {"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1\n", "a dense array"},
           {array_banner, "before the line of sizes"},
           {array_banner + "5 4\n", "dimensions (1 to 3)"},
           {array_banner + "1e15 2\n", "numbers of points"},
           {array_banner + "2000000000 3\n1\n", "ends after 1 of 6000000000"},
           {array_banner + "2 2\n1 2\n3 4\n", "one number a line"},
           {array_banner + "1 1\n1\n2\n", "more numbers than the 1"},
           {array_banner + "1 1\nnan\n", "no finite number"},
           {array_banner + "1 1\n0,5\n", "no finite number"}}) {
    EXPECT_THAT([text = text] { coordinates_from(text); },
                ::testing::ThrowsMessage<UsageError>(::testing::HasSubstr(cause)));
  }
}

}  // namespace

}  // namespace memstrata::sparse
