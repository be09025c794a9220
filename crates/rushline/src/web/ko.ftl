skip = 본문으로 건너뛰기
to-start = 첫 화면으로
