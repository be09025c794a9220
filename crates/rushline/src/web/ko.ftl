skip = 본문으로 건너뛰기

signed-in-as = { $who } 계정으로 로그인되어 있습니다
sign-out = 로그아웃
another-title = 다른 사람의 페이지였습니다
another = 변경된 것은 없습니다. 그 페이지를 연 뒤에 이 브라우저에서 다른 사람이 로그인했습니다.
carry-on = 이 계정으로 계속하기
