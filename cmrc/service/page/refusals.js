// The words for each code of a refusal or a warning: Chinese, then English.
// They are for someone who has only the page, so none speaks of a command or its options.
export const REFUSALS = {
  // The service
  loading: [
    "正在加载模型，请稍候。首次使用可能要下载几分钟。",
    "Loading the model. A first run may take some minutes to download it.",
  ],
  wrong_token: ["令牌不对，请重新输入。", "That token is wrong. Enter it again."],
  unreachable: [
    "连不上服务。请检查网络，并确认服务仍在运行。",
    "The service cannot be reached. Check the network, and that it is still running.",
  ],
  foreign_address: [
    "此服务只接受本机的访问。要从这个地址使用，请让启动服务的人设置访问令牌。",
    "This service answers only on its own machine. To use it at this address, ask whoever started it to set an access token.",
  ],
  proxy_refused: [
    "服务前面的代理拒绝了请求。请刷新页面，或联系管理员。",
    "The proxy before the service refused this. Reload the page, or ask whoever runs it.",
  ],
  proxy_limit: [
    "内容超过了代理允许的大小。请拆分，或请管理员放宽限制。",
    "This is larger than the proxy allows. Split it, or ask whoever runs the service to raise the limit.",
  ],
  proxy_timeout: [
    "等待太久，代理已断开连接。请重试，或缩短内容。",
    "This took longer than the proxy waits. Try again, or shorten it.",
  ],
  busy: ["服务正忙，请稍后再试。", "The service is busy. Try again in a moment."],
  failed: ["服务出错了，请再试一次。", "The service failed. Try again."],
  out_of_memory: [
    "服务的内存不够了。请缩短内容，或稍后再试。",
    "The service ran out of memory. Shorten this, or try again later.",
  ],
  bad_request: [
    "服务无法理解这个请求，可能是已经更新。请刷新页面。",
    "The service does not understand this request, and may have been updated. Reload the page.",
  ],
  slow_upload: ["上传太慢，已中止。请检查网络后重试。", "The upload was too slow. Check the network, and try again."],
  too_large: ["内容超过 {megabytes} MB，请拆分。", "This is over {megabytes} MB. Split it."],
  no_documents: ["服务上现在没有文档。请改为就文章提问。", "The service has no documents now. Ask about a passage."],
  cannot_words: [
    "模型 {system} 不能做比赛格式的题。请改用表格。",
    "{system} cannot answer the contest’s questions. Give them as a table.",
  ],
  cannot_spans: [
    "模型 {system} 不能用文中的片段作答。请换一种题型。",
    "{system} cannot answer with a stretch of text. Ask another kind of question.",
  ],
  cannot_choices: [
    "模型 {system} 不能做选择题。请去掉选项。",
    "{system} cannot choose among options. Leave them out.",
  ],
  cannot_claims: [
    "模型 {system} 不能做判断题或是非题。请改问谁、什么、哪里。",
    "{system} cannot check claims, or answer yes or no. Ask who, what or where.",
  ],
  cannot_extraction: ["模型 {system} 不能做抽取。请改为提问。", "{system} cannot extract. Ask a question."],
  bad_schema: [
    "无法使用这些类型。每个名称最多 {longest} 字，每种最多 {most} 个；schema 只能包含 entities、relations、events 和 opinions。",
    "These types cannot be used. Give up to {most} names of up to {longest} characters. A schema has only entities, relations, events and opinions.",
  ],
  schema_not_json: [
    "这不是有效的 JSON。请检查引号和括号，或直接输入类型名称。",
    "This is not JSON. Check its quotes and brackets, or just type the names.",
  ],

  // A passage and a question
  no_passage_given: ["请先粘贴或打开一篇文章。", "Paste or open a passage first."],
  no_question_given: ["请先输入题目。", "Type a question first."],
  empty_passage: ["缺少文章，或文章里没有文字。请补上。", "The passage is missing, or has no words. Add its text."],
  empty_question: ["题目里没有文字。请写出题目。", "The question has no words. Write it."],
  empty_claim: ["这个说法里没有文字。请写出一句话。", "The claim has no words. Write a statement."],
  long_text: ["文字超过 {most} 字，请删减。", "A text is over {most} characters long. Shorten it."],
  long_passage: ["文章超过 {most} 字，请删减。", "The passage is over {most} characters long. Shorten it."],
  long_question: ["题目超过 {most} 字，请删减。", "The question is over {most} characters long. Shorten it."],
  long_claim: [
    "说法超过约 {most} 个汉字，请分开判断。",
    "The claim is over about {most} Chinese characters long. Check a part of it.",
  ],
  wordy_passage: ["文章超过 {most} 个词，请删减。", "The passage is over {most} words long. Shorten it."],
  wordy_question: ["题目超过 {most} 个词，请删减。", "The question is over {most} words long. Shorten it."],
  long_for_model: [
    "题目（连同选项）太长，模型读不完。请删减，并去掉答题说明。",
    "The question, with any options, is too long for the model to read. Shorten it, and leave out any instructions.",
  ],
  broken_character: [
    "文字里有残缺的字符。请删掉它，或重新复制。",
    "The text holds a broken character. Remove it, or copy the text again.",
  ],
  no_blank: ["句子里没有空。请用 ____ 标出。", "The sentence has no blank. Mark it with ____."],
  several_blanks: ["此模型一次只能填一个空。请只留一个。", "This system fills one blank at a time. Keep one."],
  many_blanks: ["空超过 {most} 个，请拆成几题。", "The question has over {most} blanks. Split it."],
  option_count: ["需要 2 到 8 个选项，现在有 {count} 个。", "Give two to eight options, and not {count}."],
  empty_option: ["选项 {letter} 是空的。请补上。", "Option {letter} is empty. Give its text."],
  long_option: [
    "选项 {letter} 超过 {most} 字，请删减。",
    "Option {letter} is over {most} characters long. Shorten it.",
  ],
  question_as_claim: [
    "这是问句，无法判断对错。请写成以句号结尾的陈述句。",
    "This is a question, which is neither true nor false. Write a statement that ends with a full stop.",
  ],

  // Any file
  several_files: ["一次只能处理一个文件。", "Give one file at a time."],
  unreadable_file: ["读不了它。请选择文件，而不是文件夹。", "This cannot be read. Choose a file, and not a folder."],
  empty_file: ["这个文件里没有文字。请换一个。", "This file holds no text. Choose another."],
  binary_file: [
    "这不是文本文件。请换一个，或复制其中的文字。",
    "This file holds binary data, and not text. Choose another, or copy its text.",
  ],
  undecodable: [
    "文字已损坏，或编码无法识别。请把文件另存为 UTF-8。",
    "The text is damaged, or in an unknown encoding. Save the file as UTF-8.",
  ],
  long_line: ["这一行超过 {most} 字。请分成几行。", "This line is over {most} characters long. Break it up."],
  long_file: ["文件超过 {most} 字，请拆分。", "The file is over {most} characters long. Split it."],
  large_unpacked: [
    "文件解压后超过 {megabytes} MB。请拆分，或删去其中的图片。",
    "The file unpacks to over {megabytes} MB. Split it, or remove its pictures.",
  ],
  archive_of_several: [
    "压缩包里有 {count} 个文件。请解压后选择其中一个。",
    "The archive holds {count} files. Unpack it, and choose one.",
  ],
  damaged_file: ["文件已损坏。请重新保存或下载。", "The file is damaged. Save it or fetch it again."],
  locked_archive: [
    "压缩包有密码，或无法解压。请先自行解压。",
    "The archive has a password, or cannot be unpacked. Unpack it first.",
  ],
  no_library: [
    "此服务没有安装读取这种文件的组件。请另存为纯文本或 CSV。",
    "This service is not set up for such a file. Save it as plain text or CSV.",
  ],
  locked_file: ["文件有密码。请另存一份没有密码的。", "The file has a password. Save a copy without one."],
  many_cells: [
    "表格超过 {most} 个单元格（含空白的）。请删去多余的行和列，或拆分。",
    "A table has over {most} cells, counting the empty ones. Delete unused rows and columns, or split it.",
  ],

  // A file as the passage
  other_kind: [
    "读不了这种文件（{kind}）。请另存为 .docx、PDF 或纯文本。",
    "This is {kind}, which cannot be read. Save it as .docx, PDF or plain text.",
  ],
  picture: [
    "读不了图片（{kind}）。请先做文字识别（OCR）。",
    "This is {kind}, which cannot be read. Run text recognition (OCR) on it first.",
  ],
  no_text: [
    "文件里没有文字。如果是扫描件或图片，请先做文字识别（OCR）。",
    "This file holds no text. If it is a scan, run text recognition (OCR) on it first.",
  ],
  picture_pages: [
    "第 {pages} 页只有图片，没有读入。请先做文字识别（OCR）。",
    "These pages have only pictures, and were not read: {pages}. Run text recognition (OCR) on them.",
  ],
  unmapped_fonts: [
    "这个 PDF 的文字无法提取。请先做文字识别（OCR）。",
    "The text of this PDF cannot be extracted. Run text recognition (OCR) on it first.",
  ],
  many_pages: ["文件超过 {most} 页，请拆分。", "The file has over {most} pages. Split it."],
  costly_pdf: [
    "这个 PDF 已损坏或过于复杂。请拆分，或打印成新的 PDF。",
    "This PDF is damaged, or too complex. Split it, or print it to a new PDF.",
  ],
  damaged_word: [
    "这个 Word 文件已损坏，或是模板，或带有宏。请用 Word 另存为 .docx。",
    "This Word file is damaged, is a template, or has macros. Save it again as .docx.",
  ],
  deep_markup: [
    "文件的标记嵌套太深。请另存为纯文本。",
    "The file’s tags are nested too deeply. Save it as plain text.",
  ],
  question_file: [
    "这是题目文件。请到“批量答题”中打开。",
    "This is a file of questions. Open it under Answer a file.",
  ],

  // A file of questions
  no_questions: [
    "文件里没有题目。请用带“文章”和“问题”两列的表格。",
    "The file holds no questions. Use a table with columns headed passage and question.",
  ],
  not_questions: [
    "这种文件（{kind}）不能作为题目文件。请把题目放进表格，存为 .xlsx 或 CSV。",
    "This is {kind}, and not a file of questions. Put them in a table, saved as .xlsx or CSV.",
  ],
  other_workbook: [
    "读不了 {suffix} 工作簿。请另存为 .xlsx 或 CSV。",
    "An {suffix} workbook cannot be read. Save it as .xlsx or CSV.",
  ],
  no_header: [
    "找不到表头。请在题目上方加一行“文章”和“问题”，并隐藏无关的工作表。",
    "There is no header. Put a row with passage and question above the questions, and hide any other sheet.",
  ],
  failed_formula: [
    "“{name}”列的公式没有结果。请修正，或直接填写内容。",
    "The formula under {name} gives no value. Correct it, or type the value.",
  ],
  answer_file: [
    "这像是答案文件。请选择题目文件。",
    "This looks like a file of answers. Choose the file of questions.",
  ],
  repeated_id: ["题号 {id} 重复了。请给每题不同的题号。", "The id {id} is repeated. Give each question its own."],
  claim_without_text: [
    "这个说法没有可对照的文章。请补上。",
    "This claim has no passage to be checked against. Add one.",
  ],
  no_passage_column: [
    "有问题列，但没有“文章”列。请添加，或修改列名。",
    "There is a column of questions, but none headed passage or 文章. Add it, or rename it.",
  ],
  no_question_column: [
    "有文章列，但没有“问题”列。请添加，或修改列名。",
    "There is a column of passages, but none headed question or 问题. Add it, or rename it.",
  ],
  repeated_column: ["有两列都叫“{name}”。请给其中一列改名。", "Two columns are headed {name}. Rename one."],
  extra_cells: [
    "单元格比表头多。请用表格软件重新保存。",
    "This row has more cells than the header. Save the file again from a spreadsheet.",
  ],
  bad_csv: [
    "引号不配对，或单元格太长。请用表格软件重新保存。",
    "A quote is not closed, or a cell is too long. Save the file again from a spreadsheet.",
  ],
  unclear_option: [
    "看不出“{name}”是哪个选项。请把选项命名为 A、B、C 等。",
    "It is unclear which option {name} holds. Name the options A, B, C and so on.",
  ],
  unasked_question: [
    "“{name}”里似乎有题目，会被漏掉。请每题一行，写在“问题”列。",
    "{name} seems to hold a question that would be lost. Give each its own row, under question or 问题.",
  ],
  unclear_id: [
    "看不出“{name}”是不是题号。如果是，请改名为 id；否则请另加 id。",
    "It is unclear if {name} holds the ids. Rename it to id if it does, or else add an id.",
  ],
  unread_text: [
    "“{name}”里的文字不会被读到。请每行只放一篇文章，或给它改名。",
    "The text in {name} would not be read. Give a row one passage, or rename this.",
  ],
  unclear_answer: [
    "看不出“{name}”是哪道题的答案。请每行只放一道题。",
    "It is unclear which question {name} answers. Give a row one question.",
  ],
  shared_options: [
    "看不出这些选项是否属于“{name}”。请每行只放一道题。",
    "It is unclear if the options are those of {name}. Give each question its own row.",
  ],
  option_or_answer: [
    "看不出“{name}”是选项还是答案。请把选项命名为 A、B、C 等。",
    "It is unclear if {name} is an option or a right answer. Name the options A, B, C and so on.",
  ],
  bad_json: ["这不是有效的 JSON。请修正，或重新导出。", "This is not valid JSON. Repair it, or export it again."],
  repeated_key: ["同一个对象里有两个“{name}”。请只留一个。", "An object has two values for {name}. Keep one."],
  json_title: ["JSON 上方不能有标题或注释。请删去。", "JSON may have no title or comment above it. Remove that."],
  missing_field: [
    "缺少 {layout} 格式所需的“{name}”。请补上。",
    "The {layout} layout needs {name} here. Add it.",
  ],
  wrong_layout: [
    "这里的内容不符合 {layout} 格式。请修正，或改用表格。",
    "This is not in the {layout} layout. Correct it, or use a table.",
  ],
  unasked_passage: [
    "这篇文章没有题目。请在文章后加上题目行。",
    "This passage has no question. End it with a question’s line.",
  ],
  stray_line: [
    "不属于任何文章，已跳过。请加上句子编号，或以 # 开头。",
    "This is in no passage, and is skipped. Number it, or start it with #.",
  ],
  unnumbered_line: [
    "没有句子编号，已算作文章的一部分。请写成“编号 ||| 句子”。",
    "This has no number, and is read as part of the passage. Write it as N ||| words.",
  ],
  first_blank_only: [
    "有几个空，只填了第一个。请只留一个。",
    "There are several blanks, and only the first is filled. Keep one.",
  ],
  short_blank: ["空写得太短。请写成 XXXXX。", "The blank is too short. Write XXXXX."],
};

// The Chinese for each `kind` of file that the service names.
export const FILE_KINDS = {
  "a PDF": "PDF",
  "a Word file": "Word 文件",
  "an Excel workbook": "Excel 工作簿",
  "a web page": "网页",
  "Markdown": "Markdown",
  "XML": "XML",
  "an RTF file": "RTF 文件",
  "an old Office or WPS file (.doc, .xls, .ppt), or one with a password": "旧版或有密码的 Office、WPS 文件",
  "a PNG picture": "PNG",
  "a JPEG picture": "JPEG",
  "a GIF picture": "GIF",
  "a TIFF picture": "TIFF",
  "a BMP picture": "BMP",
  "a WebP picture": "WebP",
  "a HEIF picture": "HEIF",
  "an SVG picture": "SVG",
  "a DjVu scan": "DjVu 扫描件",
  "a CAJ file": "CAJ 文件",
  "a PostScript file": "PostScript 文件",
  "a web archive (.mht)": "MHT 网页存档",
  "a Kindle book": "Kindle 电子书",
  "a compiled help file (.chm)": "CHM 帮助文件",
  "sound or video": "音频或视频",
  "a RAR archive": "RAR 压缩包",
  "a 7z archive": "7z 压缩包",
  "an xz archive": "xz 压缩包",
  "a bzip2 archive": "bzip2 压缩包",
  "a tar archive": "tar 包",
  "a zip inside an archive": "压缩包里的压缩包",
  "an SQLite database": "SQLite 数据库",
  "a program": "程序",
  "a PowerPoint file": "PowerPoint 文件",
  "an Office file": "Office 文件",
  "an OpenDocument file": "OpenDocument 文件",
  "an EPUB book": "EPUB 电子书",
  "a Pages, Numbers or Keynote file": "Pages、Numbers 或 Keynote 文件",
  "an OFD file": "OFD 文件",
};
